import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { internalsOf } from "../../src/internals.ts";
import { echo, startRuntime, tempDir } from "../support/runtime.ts";
import { answerAll, lookup, mailer } from "./support.ts";

const { send, sent } = mailer();
const seenByHook = [];
const hooks = [
  { before: ({ tool }) => void seenByHook.push(tool) },
  {
    matcher: "send",
    before: ({ args }) => sleep(args.to.length * 5, args.to === "alias" ? { args: { to: "ann" } } : undefined),
  },
];
const options = { tools: [echo, send], hooks, permissions: { ask: { tool: ["send"] } } };
const runtime = await startRuntime(options);
const run = (code, fields = {}, on = runtime) => on.run({ code, interactive: true, client_tools: [lookup], ...fields });
const approve = () => ({ approve: true });

beforeEach(() => {
  sent.length = 0;
  seenByHook.length = 0;
});

describe("approvals", () => {
  test("are pending together, show the final arguments, and hold the effect back", async () => {
    const waiting = await run("return Promise.all(['alias', 'b', 'a long name'].map((to) => tools.send({ to })))");
    expect(waiting.status).toBe("waiting");
    expect(waiting.pending.map(({ kind, args }) => [kind, args.to])).toEqual([
      ["approval", "ann"],
      ["approval", "b"],
      ["approval", "a long name"],
    ]);
    expect(sent).toEqual([]);
    expect((await answerAll(runtime, waiting, approve)).status).toBe("completed");
    expect(sent).toEqual(["ann", "b", "a long name"]);
  });

  test("reject the call when refused, or when nobody can answer", async () => {
    const waiting = await run("await tools.send({ to: 'a' })");
    const refused = await answerAll(runtime, waiting, () => ({ approve: false, reason: "too early" }));
    expect(refused.error).toMatchObject({ code: "permission_denied", message: expect.stringContaining("too early") });
    expect((await runtime.calls(waiting.id)).calls[0].decisions.at(-1)).toMatchObject({
      by: "approval",
      decision: "deny",
    });
    expect((await run("await tools.send({ to: 'a' })", { interactive: false })).error.code).toBe("permission_denied");
    expect(sent).toEqual([]);
  });

  test("take answers for some, and wait for the rest", async () => {
    const { id, pending } = await run("return Promise.all([tools.send({ to: 'a' }), tools.lookup({})])");
    const half = await runtime.resume(id, { answers: [{ id: pending[0].id, approve: true }] });
    expect(half.pending).toEqual([pending[1]]);
    await vi.waitFor(() => expect(sent).toEqual(["a"]));
    expect((await answerAll(runtime, half)).value).toEqual([{ to: "a", number: 1 }, {}]);
  });

  test("a wrong, repeated or late answer changes nothing, and two at once have one effect", async () => {
    const { id, pending } = await run("await tools.send({ to: 'a' })");
    const yes = { id: pending[0].id, approve: true };
    for (const [answers, status] of [
      [[yes, { id: "absent", approve: true }], 409],
      [[yes, yes], 409],
      [[{ id: yes.id, result: 1 }], 400],
      [[{ id: yes.id }], 400],
      [[], 400],
    ]) {
      await expect(runtime.resume(id, { answers })).rejects.toMatchObject({ status });
    }
    expect([(await runtime.get(id)).pending, sent]).toEqual([pending, []]);
    const both = await Promise.allSettled([1, 2].map(() => runtime.resume(id, { answers: [yes] })));
    expect(both.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    await expect(runtime.resume(id, { answers: [yes] })).rejects.toMatchObject({ status: 409, code: "run_ended" });
    expect(sent).toEqual(["a"]);
  });
});

describe("client tools", () => {
  test("pass validation and hooks, and return results or errors", async () => {
    const strict = { ...lookup, input_schema: { type: "object", required: ["id"] } };
    const code =
      "return (await Promise.allSettled([{}, { id: 1 }, { id: 2 }].map(tools.lookup))).map((r) => r.value ?? r.reason.code)";
    const waiting = await run(code, { client_tools: [strict] });
    expect(seenByHook).toEqual(["lookup", "lookup"]);
    const done = await answerAll(runtime, waiting, ({ args }) =>
      args.id === 1 ? { result: "one" } : { error: "no such" },
    );
    expect(done.value).toEqual(["invalid_arguments", "one", "tool_failed"]);
  });

  test("are all pending together, even past the concurrency limit", async () => {
    const waiting = await run(
      "return (await Promise.all(Array.from({ length: 600 }, (_, n) => tools.lookup({ n })))).length",
    );
    expect(waiting.pending).toHaveLength(600);
    expect((await answerAll(runtime, waiting)).value).toBe(600);
  });

  test("cannot take a name that is in use, or bring a broken schema", async () => {
    await expect(run("1", { client_tools: [{ ...lookup, name: "read" }] })).rejects.toMatchObject({
      code: "tool_name_taken",
    });
    await expect(run("1", { client_tools: [{ ...lookup, input_schema: { $ref: "#/absent" } }] })).rejects.toMatchObject(
      { status: 400 },
    );
  });

  test("may run a program in the session of the one that waits on them", async () => {
    const waiting = await run("store('mine', load('mine') ?? 1); return tools.lookup({})", { session: "nested" });
    const inner = await run("store('theirs', 2); return 'inner'", { session: "nested" });
    expect((await answerAll(runtime, waiting, () => ({ result: inner.value }))).value).toBe("inner");
    expect((await run("return [load('mine'), load('theirs')]", { session: "nested" })).value).toEqual([1, 2]);
  });
});

describe("a waiting run", () => {
  test("fails before any further call if a value that it had read has changed", async () => {
    const waiting = await run("load('n'); await tools.send({ to: 'a' })", { session: "conflict" });
    await run("store('n', 1)", { session: "conflict" });
    expect((await answerAll(runtime, waiting, approve)).error.code).toBe("store_conflict");
    expect(sent).toEqual([]);
  });

  test.each(["in memory", "released"])("keeps a client tool's answer through a conflict, %s", async (session) => {
    const { store } = internalsOf(runtime).core;
    const code = "load('n'); return Promise.all([tools.lookup({ n: 7 }), tools.send({ to: 'a' })])";
    const fields = { session: session.replace(" ", "-") };
    const waiting = await run(code, fields);
    await run("store('n', 1)", fields);
    if (session === "released")
      await vi.waitFor(async () => expect((await store.runs.head(waiting.id)).owner).toBeFalsy(), { timeout: 20_000 });
    const failed = await answerAll(runtime, waiting, ({ kind }) => (kind === "approval" ? approve() : { result: 8 }));
    expect([failed.error.code, sent]).toEqual(["store_conflict", []]);
    const again = await run(code, { ...fields, reuse: waiting.id });
    expect(again.pending).toMatchObject([{ tool: "send" }]);
    expect((await answerAll(runtime, again, approve)).value).toEqual([8, { to: "a", number: 1 }]);
  });

  test("stops its timers and its deadline, gives up its runner, and repeats nothing", async () => {
    const code = `print("before", (await tools.echo({ n: 1 })).n);
      const timer = setTimeout(() => print("timer"), 900);
      const answer = await tools.lookup({ id: Math.random() });
      clearTimeout(timer);
      print("after")`;
    const waiting = await run(code, { options: { timeout_ms: 950 } });
    await vi.waitFor(() => expect(internalsOf(runtime).core.health().runners.busy).toBe(0), { timeout: 20_000 });
    await sleep(50);
    expect(await answerAll(runtime, waiting)).toMatchObject({ status: "completed", output: "before 1\nafter" });
    expect(seenByHook).toEqual(["echo", "lookup"]);
    const events = await Array.fromAsync(runtime.events(waiting.id));
    expect(events.filter(({ type }) => type === "output").map(({ text }) => text)).toEqual(["before 1", "after"]);
  });

  test("can be cancelled", async () => {
    const waiting = await run("print('so far'); await tools.send({ to: 'a' })");
    expect(await runtime.cancel(waiting.id)).toMatchObject({
      error: { code: "cancelled" },
      pending: [],
      output: expect.stringMatching(/^so far/),
    });
    expect(sent).toEqual([]);
  });
});

test("waiting runs survive a restart, under the narrower of the old grants and the new", async () => {
  const place = { workspace: tempDir({ "a.txt": "a" }), dataDir: tempDir() };
  const first = await startRuntime({
    ...options,
    ...place,
    permissions: { ...options.permissions, allow: { write: ["old", "a.txt"] } },
  });
  const writes = `await tools.read({ path: "a.txt" }); await tools.lookup({});
    const write = (path) => tools.write({ path, content: "x" }).then(() => "ok", (error) => error.code);
    return [await write("old/f"), await write("new/f"), await write("a.txt")]`;
  const writer = await run(writes, {}, first);
  const approved = await run(
    "store('n', (load('n') ?? 0) + 1); await tools.send({ to: 'alias' })",
    { session: "s" },
    first,
  );
  const refused = await run("await tools.send({ to: 'never' })", {}, first);
  const cancelled = await run("print('kept'); await tools.lookup({})", {}, first);
  const twice = await answerAll(first, await run("await tools.lookup({}); return tools.lookup({ n: 2 })", {}, first));
  await first.close();

  seenByHook.length = 0;
  const second = await startRuntime({ ...options, ...place, permissions: { allow: { write: ["new", "a.txt"] } } });
  expect(await second.get(approved.id)).toEqual(approved);
  expect((await answerAll(second, approved, approve)).status).toBe("completed");
  expect((await answerAll(second, refused, () => ({ approve: false }))).error.code).toBe("permission_denied");
  expect([sent, seenByHook]).toEqual([["ann"], []]);
  expect((await run("return load('n')", { session: "s" }, second)).value).toBe(1);
  expect((await second.cancel(cancelled.id)).output).toMatch(/^kept\n/);
  expect((await answerAll(second, twice)).value).toEqual({ n: 2 });
  expect((await answerAll(second, writer)).value).toEqual(["permission_denied", "permission_denied", "ok"]);
  expect(["old", "new"].filter((folder) => existsSync(join(place.workspace, folder)))).toEqual([]);
  expect(readFileSync(join(place.workspace, "a.txt"), "utf8")).toBe("x");
});

test("a hook's ask, with nobody to answer, names no flag", async () => {
  const hooked = await startRuntime({ hooks: [{ before: () => ({ ask: "it is late" }) }] });
  const { error } = await hooked.run({ code: "await tools.echo({})" });
  expect(error).toMatchObject({ code: "permission_denied", message: expect.stringMatching(/it is late.*interactive/) });
  expect(error.message).not.toContain("--");
});

test("questions too large for one reply are shown as the others are answered", async () => {
  const tight = await startRuntime({ limits: { valueBytes: 2000 } });
  const code =
    "const s = 'x'.repeat(1500); return (await Promise.all([1, 2, 3].map((n) => tools.lookup({ n, s })))).length";
  const first = await run(code, {}, tight);
  const second = await answerAll(tight, first);
  expect([first, second].map(({ pending }) => pending.map(({ args }) => args.n))).toEqual([[1, 2], [3]]);
  expect((await answerAll(tight, second)).value).toBe(3);
});

test("the runs of another workspace are left for a service there", async () => {
  const place = { workspace: tempDir(), dataDir: tempDir(), service: true, limits: { runners: 1, shutdownMs: 1 } };
  const first = await startRuntime(place);
  const waiting = await run("return tools.lookup({})", {}, first);
  const unwanted = await run("return tools.lookup({})", {}, first);
  const running = await run("await new Promise((done) => setTimeout(done, 300)); return 1", { wait: false }, first);
  await first.close();

  const elsewhere = await startRuntime({ ...place, workspace: tempDir() });
  await expect(answerAll(elsewhere, waiting)).rejects.toMatchObject({ status: 409, code: "workspace_changed" });
  expect((await elsewhere.cancel(unwanted.id)).error.code).toBe("cancelled");
  await elsewhere.close();

  // More than one scan's worth, all older than the run that is ours.
  const database = new Database(join(place.dataDir, "codemode.db"));
  const copies = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)";
  database.exec(`${copies} INSERT INTO runs (id, kind, caller, session, status, recoverable, created_at, bytes, summary)
      SELECT 'run_00' || i, kind, caller, session, status, 1, 0, 0, summary FROM n, runs WHERE id = '${running.id}';
    ${copies} INSERT INTO parts SELECT 'run_00' || i, last_entry, first_entry, 0, 0,
      replace(text, '${place.workspace}', '/elsewhere') FROM n, parts WHERE run = '${running.id}' AND last_entry < 0`);
  database.close();

  const second = await startRuntime(place);
  expect((await answerAll(second, waiting)).status).toBe("completed");
  await vi.waitFor(async () => expect((await second.get(running.id)).value).toBe(1), { timeout: 20_000 });
});

test("a scan for orphans spares a library's run between its answer and its claim", async () => {
  const { core } = internalsOf(runtime);
  const { runs } = core.store;
  const waiting = await run("return tools.lookup({ n: 1 })");
  await vi.waitFor(async () => expect((await runs.head(waiting.id)).owner).toBeFalsy(), { timeout: 20_000 });
  const { answer } = runs;
  vi.spyOn(runs, "answer").mockImplementationOnce(async (...given) => {
    const outcome = await answer(...given);
    await core.recover();
    await sleep(50);
    return outcome;
  });
  expect(await answerAll(runtime, waiting)).toMatchObject({ status: "completed", value: { n: 1 } });
});

test("a run that nobody answers expires", async () => {
  const impatient = await startRuntime({ ...options, limits: { waitMs: 50 } });
  const waiting = await run("await tools.send({ to: 'a' })", {}, impatient);
  await sleep(80);
  await expect(answerAll(impatient, waiting, approve)).rejects.toMatchObject({
    code: expect.stringMatching(/run_expired|run_ended/),
  });
  await vi.waitFor(async () => expect((await impatient.get(waiting.id)).error?.code).toBe("timeout"), {
    timeout: 20_000,
  });
  expect(sent).toEqual([]);
});
