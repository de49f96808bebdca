import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { internalsOf } from "../../src/internals.ts";
import { LOCAL_CALLER } from "../../src/runtime/types.ts";
import { startRuntime, tempDir } from "../support/runtime.ts";
import { answerAll } from "./support.ts";

async function openDump(name) {
  const [workspace, dataDir] = [tempDir(), tempDir()];
  const dump = readFileSync(new URL(`fixtures/${name}.sql`, import.meta.url), "utf8");
  new Database(join(dataDir, "codemode.db")).exec(dump.replaceAll("{{workspace}}", workspace)).close();
  const runtime = await startRuntime({
    workspace,
    dataDir,
    permissions: { allow: { write: true } },
    limits: { retentionMs: Number.MAX_SAFE_INTEGER },
  });
  const { runs } = await internalsOf(runtime).core.runs.list(LOCAL_CALLER);
  return { runtime, runs, workspace };
}

test("today's guest says exactly what guest 1 did, so its waiting runs go on", async () => {
  const { runtime, runs } = await openDump("guest-1");
  const ended = await Promise.all(runs.map(async ({ id }) => answerAll(runtime, await runtime.get(id))));
  expect(ended.map(({ error, value }) => error ?? value)).toEqual([{ text: "odd" }, { text: "\0\n😀" }]);
});

test("the runs of record format 1 can be read, reused and resumed", async () => {
  const { runtime, runs, workspace } = await openDump("format-1");
  expect(runs.map(({ status }) => status)).toEqual(["waiting", "failed", "completed"]);
  const [waiting, failed] = await Promise.all(runs.map(({ id }) => runtime.get(id)));

  expect(failed).toMatchObject({ output: expect.stringMatching(/^wrote é\n/), error: { line: 4 } });
  const { calls } = await runtime.calls(failed.id);
  expect(calls).toMatchObject([{ tool: "write", status: "ok", result: { path: "id.txt" } }]);
  const events = await Array.fromAsync(await runtime.events(failed.id));
  expect(events.map(({ type }) => type)).toEqual(["status", "call", "result", "output", "end"]);

  const code = `const id = crypto.randomUUID() + Date.now(); await tools.write({ path: "id.txt", content: id }); return id`;
  expect((await runtime.run({ code, reuse: failed.id })).value).toBe(calls[0].args.content);
  expect(readdirSync(workspace)).toEqual([]);

  const answer = ({ kind, args }) => (kind === "approval" ? { approve: true } : { result: args });
  expect(await answerAll(runtime, waiting, answer)).toMatchObject({ status: "completed", output: "not_found\ntrue" });
  expect(readdirSync(workspace)).toEqual(["asked.txt"]);
  expect((await runtime.run({ code: "return load('n')", session: "demo" })).value).toBe(2);
});
