import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { defineTool } from "../../src/index.ts";
import { internalsOf } from "../../src/internals.ts";
import { echo, startRuntime, tempDir } from "../support/runtime.ts";
import { mailer } from "./support.ts";

const { send, sent } = mailer();
const count = defineTool({
  name: "count",
  description: "Counts",
  readOnly: true,
  input: { type: "object" },
  run: () => sent.length,
});
const workspace = tempDir({ "a.txt": "one two" });
const hooks = [
  { matcher: "send", after: ({ args }) => (args.to === "unlucky" ? Promise.reject(new Error("no")) : undefined) },
];
const runtime = await startRuntime({
  workspace,
  tools: [echo, send, count],
  hooks,
  permissions: { allow: { write: true, run: true } },
  profiles: { reader: { permissions: { allow: { write: false } } } },
});
const run = (code, reuse = undefined, fields = {}) => runtime.run({ code, reuse: reuse?.id, ...fields });
const statuses = async ({ id }) => (await runtime.calls(id)).calls.map(({ status }) => status);

beforeEach(() => {
  sent.length = 0;
});

test("a fixed program repeats no side effect, and the nth call matches the nth", async () => {
  const body =
    "const numbers = []; for (const to of ['a', 'b', 'a']) numbers.push((await tools.send({ to, ms: 1 })).number);";
  const failed = await run(`${body} numbers.oops()`);
  const fixed = await run(
    `${body.replace("to, ms: 1", "ms: 1, to")} await tools.send({ to: 'a', ms: 1 }); return numbers`,
    failed,
  );
  expect([fixed.value, sent]).toEqual([
    [1, 2, 3],
    ["a", "b", "a", "a"],
  ]);
  expect(await statuses(fixed)).toEqual(["reused", "reused", "reused", "ok"]);
  expect(fixed.output).toContain("Reused, not made again: send ×3.");
});

test("ids made from the clock and random numbers match, even in parallel branches", async () => {
  const body = `await Promise.all([40, 5, 20].map(async (ms) => {
    await tools.echo({ ms });
    await tools.send({ to: [ms, Date.now(), Math.random(), crypto.randomUUID()].join() });
  }));`;
  const failed = await run(`${body} throw 1`);
  expect((await run(body, failed)).status).toBe("completed");
  expect(sent).toHaveLength(3);
});

test("a fix that fails early passes on what it did not reach", async () => {
  const body = "await tools.send({ to: 'a' + Date.now() }); await tools.send({ to: 'b' + Date.now() });";
  const first = await run(`${body} throw 1`);
  const second = await run("await tools.send({ to: 'a' + Date.now() }); throw 2", first);
  const third = await run(`${body} (`, second);
  expect(third.output).toContain(`reuse: "${third.id}"`);
  expect(await statuses(await run(body, third))).toEqual(["reused", "reused"]);
  expect(sent).toHaveLength(2);
});

test("reads are reused only until the first new side effect", async () => {
  const failed = await run("await tools.count(); await tools.count(); throw 1");
  sent.push("meanwhile");
  expect(
    (
      await run(
        "const before = await tools.count(); await tools.send({ to: 'a' }); return [before, await tools.count()]",
        failed,
      )
    ).value,
  ).toEqual([0, 2]);
});

test("a fix does not pass on a read that its own side effect overtook", async () => {
  const first = await run("await tools.count(); throw 1");
  const second = await run("await tools.send({ to: 'a' }); throw 2", first);
  expect((await run("await tools.send({ to: 'a' }); return tools.count()", second)).value).toBe(1);
});

test("a fix cannot be reused once the run that it drew on is undone", async () => {
  const write = "await tools.write({ path: 'undone.txt', content: 'x' }); throw 1";
  const first = await run(write);
  const second = await run(write, first);
  await runtime.undo(first.id);
  await expect(run(write, second)).rejects.toMatchObject({ code: "run_undone" });
});

test("a run whose process died can be reused at once", async () => {
  const place = { workspace: tempDir(), dataDir: tempDir(), tools: [send] };
  const [dying, survivor] = await Promise.all([startRuntime(place), startRuntime(place)]);
  const code = "await tools.send({ to: 'a' }); print('sent'); await new Promise((done) => setTimeout(done, 60000))";
  const { id } = await dying.run({ code, wait: false });
  for await (const event of await survivor.events(id)) if (event.type === "output") break;
  await expect(survivor.run({ code: "", reuse: id })).rejects.toMatchObject({ code: "run_unfinished" });
  await internalsOf(dying).core.store.runs.release(id, 0);
  expect((await survivor.run({ code: "await tools.send({ to: 'a' })", reuse: id })).status).toBe("completed");
  expect(sent).toEqual(["a"]);
});

test("a failed call and a command that exited non-zero run again", async () => {
  const body =
    "await tools.bash({ command: 'true' }); await tools.bash({ command: 'exit 3' }); await tools.send({ to: 'a', fail: true })";
  expect(await statuses(await run(body, await run(body)))).toEqual(["reused", "ok", "error"]);
});

test("a call whose outcome is unknown, or that failed after its effect, is not made again", async () => {
  const code = "await tools.send({ to: 'slow', ms: 60000 })";
  const interrupted = await run(code, undefined, { options: { timeout_ms: 500 } });
  expect(interrupted.output).toContain("(outcome unknown)");
  expect((await run(code, await run(code, interrupted))).error.code).toBe("outcome_unknown");
  const unlucky = "await tools.send({ to: 'unlucky' })";
  expect((await run(unlucky, await run(unlucky))).error.code).toBe("hook_failed");
  expect(sent).toEqual(["slow", "unlucky"]);
});

test("a file that the earlier run read counts as read", async () => {
  const failed = await run("await tools.read({ path: 'a.txt' }); throw 1");
  await run(
    "await tools.read({ path: 'a.txt' }); await tools.edit({ path: 'a.txt', oldText: 'two', newText: '2' })",
    failed,
  );
  expect(readFileSync(join(workspace, "a.txt"), "utf8")).toBe("one 2");
});

test("today's grants apply, and an undone or absent run cannot be reused", async () => {
  const code = "await tools.write({ path: 'b.txt', content: 'b' })";
  const wrote = await run(code);
  expect((await run(code, wrote, { profile: "reader" })).error.code).toBe("permission_denied");
  await runtime.undo(wrote.id);
  await expect(run(code, wrote)).rejects.toMatchObject({ code: "run_undone" });
  await expect(run(code, { id: "run_absent" })).rejects.toMatchObject({ status: 404 });
});
