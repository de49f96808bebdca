// A service with one counted side effect. At the nth effect it kills itself, or its runners, before or after the effect.
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "@hono/node-server";
import { createApp, createRuntime, defineTool } from "../../dist/index.js";

const { folder, fault } = JSON.parse(process.argv[2]);

function childrenOf(pid) {
  try {
    const lists = readdirSync(`/proc/${pid}/task`).map((task) =>
      readFileSync(`/proc/${pid}/task/${task}/children`, "utf8"),
    );
    return lists
      .join(" ")
      .split(" ")
      .filter(Boolean)
      .flatMap((child) => [Number(child), ...childrenOf(child)]);
  } catch {
    return [];
  }
}

function kill() {
  appendFileSync(join(folder, "killed"), "");
  const isRunner = (pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith(process.execPath);
  for (const pid of fault.victim === "service" ? [process.pid] : childrenOf(process.pid).filter(isRunner))
    process.kill(pid, "SIGKILL");
}

let effects = 0;
const effect = defineTool({
  name: "effect",
  description: "Leaves a mark",
  input: { type: "object" },
  async run({ mark, ms }) {
    const isNow = ++effects === fault?.atEffect;
    if (isNow && fault.when === "before") kill();
    appendFileSync(join(folder, "marks"), `${mark}\n`);
    if (isNow && fault.when === "after") kill();
    if (isNow && fault.when === "later") setTimeout(kill, fault.delayMs);
    if (ms) await sleep(ms);
    return mark;
  },
});

const runtime = await createRuntime({
  workspace: folder,
  dataDir: join(folder, "data"),
  tools: [effect],
  service: true,
});
serve({ fetch: createApp(runtime).fetch, hostname: "127.0.0.1", port: 0 }, ({ port }) => console.log(port));
process.stdin.on("end", () => runtime.close().then(() => process.exit())).resume();
