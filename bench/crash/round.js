// One round of the fault test: programs full of counted side effects, and a SIGKILL at a point chosen by the seed.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const PROGRAMS = 8;
const EFFECTS_EACH = 7;

/** Half share a session, and so take turns; the others run side by side. */
const program = (name, ms) => `
  const unknown = [];
  const effect = (step) => tools.effect({ mark: "${name}." + step, ms: ${ms} }).catch((error) => {
    if (error.code !== "outcome_unknown") throw error;
    unknown.push("${name}." + step);
  });
  await effect(0);
  const count = load("count") ?? 0;
  print("counted");
  await Promise.all([1, 2, 3].map(effect));
  await new Promise((done) => setTimeout(done, 2));
  for (const step of [4, 5, 6]) await effect(step);
  store("count", count + 1);
  return unknown;`;

async function startService(folder, fault) {
  const script = fileURLToPath(new URL("service.js", import.meta.url));
  const child = spawn(process.execPath, [script, JSON.stringify({ folder, fault })], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  child.stdin.on("error", () => {});
  const exited = once(child, "exit");
  const [port] = await Promise.race([
    once(child.stdout, "data"),
    exited.then(() => Promise.reject(new Error("No service"))),
  ]);
  const post = async (key, body) => {
    const headers = { "content-type": "application/json", "idempotency-key": key };
    const init = { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(45_000) };
    return (await fetch(`http://127.0.0.1:${Number(port)}/v1/runs`, init)).json();
  };
  return { post, exited, stop: () => child.stdin.end() && exited };
}

function judge(requests, runs, marks, counts) {
  const faults = [];
  for (const [index, { name }] of requests.entries()) {
    const run = runs[index];
    // Another run may take the session's turn while this one's service is dead. It must then fail, not overwrite.
    const overtaken = run.error?.code === "store_conflict";
    if (!overtaken && (run.status !== "completed" || !run.output.startsWith("counted\n[")))
      faults.push(`${name}: ${JSON.stringify(run)}`);
    for (let step = 0; step < EFFECTS_EACH; step++) {
      const mark = `${name}.${step}`;
      const times = marks.filter((made) => made === mark).length;
      if (times > 1 || (times === 0 && !overtaken && !run.value?.includes(mark)))
        faults.push(`${mark} happened ${times} times`);
    }
  }
  for (const [session, count] of Object.entries(counts)) {
    const completed = runs.filter((run) => run.session === session && run.status === "completed").length;
    if (count !== completed) faults.push(`${session} counts ${count} after ${completed} completed runs`);
  }
  return faults;
}

export async function runCrashRound(seed) {
  const [a, b, c, d] = createHash("sha256").update(String(seed)).digest();
  const victim = seed % 4 === 0 ? "runners" : "service";
  const fault = {
    victim,
    atEffect: 1 + (a % (PROGRAMS * EFFECTS_EACH - 8)),
    when: ["before", "after", "later"][b % 3],
    delayMs: c % 8,
  };
  const requests = Array.from({ length: PROGRAMS }, (_, index) => ({
    name: `p${index}`,
    body: { code: program(`p${index}`, (d + index) % 4), session: index % 2 ? "shared" : `own${index}` },
  }));
  const folder = mkdtempSync(join(tmpdir(), "codemode-crash-"));
  let service;
  try {
    service = await startService(folder, fault);
    const postAll = () => requests.map(({ name, body }) => service.post(name, body));
    const before = await Promise.allSettled(postAll());
    if (victim === "service") {
      await service.exited;
      service = await startService(folder);
    }
    const runs = await Promise.all(postAll());
    const counts = {};
    for (const { session } of runs)
      counts[session] ??= (
        await service.post(`count ${session}`, { session, code: "return load('count') ?? 0" })
      ).value;
    const faults = judge(requests, runs, readFileSync(join(folder, "marks"), "utf8").split("\n"), counts);
    for (const [index, { value }] of before.entries()) {
      if (value && value.output !== runs[index].output) faults.push(`${requests[index].name} changed after its reply`);
    }
    const unknown = runs.flatMap((run) => run.value ?? []).length;
    return { seed, fault, killed: existsSync(join(folder, "killed")), unknown, faults };
  } finally {
    await service?.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}
