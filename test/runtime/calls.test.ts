import { setTimeout as sleep } from "node:timers/promises";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { defineTool, ToolError } from "../../src/index.ts";
import { echo, startRuntime } from "../support/runtime.ts";
import { mailer } from "./support.ts";

const { send, sent } = mailer();
let inFlight = 0;
let mostInFlight = 0;
let aborted = 0;
const tool = (name, run, input = { type: "object" }) =>
  defineTool({ name, description: name, readOnly: true, input, run });
const tools = [
  echo,
  send,
  tool("counted", async ({ n }) => {
    mostInFlight = Math.max(mostInFlight, ++inFlight);
    await sleep(n === 0 ? 200 : 20);
    inFlight--;
    return n;
  }),
  tool("hang", (_args, { signal }) => new Promise(() => signal.addEventListener("abort", () => aborted++))),
  tool("rows", ({ count, bad }) =>
    Array.from({ length: count }, (_, id) => (id === bad ? new Set() : { id, text: "é,]" })),
  ),
  tool("nothing", () => {}),
  tool("map", () => ({ rows: [new Map()] })),
  tool("broken", () => {
    throw new TypeError("it broke");
  }),
  tool("detailed", () => {
    throw new ToolError("timeout", "too slow", { stdout: "so far" });
  }),
  tool("typed", (args) => args, z.object({ n: z.number(), when: z.string().default("now") })),
  tool("schema", (args) => args, {
    type: "object",
    properties: { name: { type: "string", pattern: "^(a+)+$" }, rows: { type: "array", items: { type: "integer" } } },
    required: ["name"],
  }),
];
const hooks = [
  { matcher: "send", before: ({ args }) => (args.to === "boss" ? { deny: "Not the boss" } : undefined) },
  { matcher: "send", before: ({ args }) => (args.to === "alias" ? { args: { to: "ann" } } : undefined) },
  { matcher: "send", before: ({ args }) => (args.to === "invalid" ? { args: { to: 1 } } : undefined) },
  { matcher: "send", after: (_call, result) => (result.to === "ann" ? { result: "redacted" } : undefined) },
];
const runtime = await startRuntime({ tools, hooks });
const run = (code, fields = {}) => runtime.run({ code, ...fields });
const caught = async (call) =>
  (await run(`try { await ${call} } catch (e) { return { ...e, message: e.message } }`)).value;

beforeEach(() => {
  sent.length = 0;
});

describe("the bridge", () => {
  test("runs calls together up to the limit, queues the rest, and keeps their order", async () => {
    const { value, stats } = await run(
      "return Promise.all(Array.from({ length: 2000 }, (_, n) => tools.counted({ n })))",
    );
    expect(value).toEqual(Array.from({ length: 2000 }, (_, n) => n));
    expect(stats.tool_calls).toBe(2000);
    expect(mostInFlight).toBeGreaterThan(100);
    expect(mostInFlight).toBeLessThanOrEqual(256);
  });

  test("carries long arrays whole, alone, together or after one that failed", async () => {
    const { id, value } = await run(`
      const intact = (rows) => rows.every((row, id) => row.id === id && row.text === "é,]") && rows.length;
      const failure = await tools.rows({ count: 5000, bad: 4321 }).catch((error) => error.message);
      const together = await Promise.all([4500, 2000].map((count) => tools.rows({ count })));
      return [failure, ...together.map(intact), intact(await tools.rows({ count: 3001 }))]`);
    expect(value).toEqual([expect.stringContaining("[4321] is a Set"), 4500, 2000, 3001]);
    expect((await runtime.calls(id)).calls.map(({ result }) => result?.length)).toEqual([undefined, 4500, 2000, 3001]);
  });

  test("carries any text, and no result as undefined", async () => {
    const text = "a\0\t\n\u2028\ud800😀";
    expect(
      (await run(`return [await tools.echo({ text: ${JSON.stringify(text)} }), typeof await tools.nothing()]`)).value,
    ).toEqual([{ text }, "undefined"]);
  });

  test.each([
    ["tools.ecoh({})", "unknown_tool", "echo"],
    ["tools.typed({})", "invalid_arguments", "n is required"],
    ["tools.typed({ n: 'x' })", "invalid_arguments", "n: expected number"],
    ["tools.typed('x')", "invalid_arguments", "{ n, when? }"],
    ["tools.schema({ name: 'a', rows: [1, 'x'] })", "invalid_arguments", "rows[1] must be integer"],
    ["tools.schema({ name: 'a'.repeat(5000) + 'b' })", "invalid_arguments", "name must match"],
    ["tools.map()", "tool_failed", "rows[0] is a Map"],
    ["tools.broken()", "tool_failed", "it broke"],
    ["tools.echo((() => { const a = { b: {} }; a.b.c = a; return a })())", "invalid_arguments", "args.b.c is a cycle"],
  ])("%s rejects with %s", async (call, code, words) => {
    expect(await caught(call)).toMatchObject({
      code,
      tool: /tools\.(\w+)/.exec(call)[1],
      message: expect.stringContaining(words),
    });
  });

  test("gives a tool its parsed input, and a program the details of an error", async () => {
    expect((await run("return tools.typed({ n: 1 })")).value).toEqual({ n: 1, when: "now" });
    expect(await caught("tools.detailed()")).toMatchObject({ code: "timeout", stdout: "so far" });
  });
});

describe("hooks", () => {
  test("deny before the effect, and say so in the record", async () => {
    const denied = await run("\nawait tools.send({ to: 'boss' })");
    expect(denied.error).toMatchObject({ code: "hook_denied", line: 2, tool: "send" });
    expect(sent).toEqual([]);
    expect((await runtime.calls(denied.id)).calls).toMatchObject([
      { status: "denied", decisions: [{ by: "hook", decision: "deny" }] },
    ]);
  });

  test("rewrite arguments and results, and a rewrite is validated", async () => {
    const { id, value } = await run("return tools.send({ to: 'alias' })");
    expect([value, sent]).toEqual(["redacted", ["ann"]]);
    expect((await runtime.calls(id)).calls).toMatchObject([
      { args: { to: "ann" }, original_args: { to: "alias" }, result: "redacted" },
    ]);
    expect((await caught("tools.send({ to: 'invalid' })")).code).toBe("invalid_arguments");
  });

  test("see direct calls too", async () => {
    await expect(runtime.call("send", { to: "boss" })).rejects.toMatchObject({ code: "hook_denied" });
    expect(sent).toEqual([]);
  });
});

describe("the end of a run", () => {
  test("cancels open calls, and names them", async () => {
    aborted = 0;
    const { id, value, warnings } = await run("tools.hang(); await tools.echo({}); return 1");
    expect([value, aborted]).toEqual([1, 1]);
    expect(warnings).toEqual([expect.stringContaining("tools.hang")]);
    expect((await runtime.calls(id)).calls.map(({ status }) => status)).toEqual(["cancelled", "ok"]);
  });

  test("lets a side effect that has begun finish, for two seconds", async () => {
    const code =
      "tools.send({ to: 'a', ms: 500 }); tools.send({ to: 'b', ms: 60000 }); await tools.echo({ ms: 100 }); return 1";
    const { id, warnings } = await run(code);
    expect((await runtime.calls(id)).calls).toMatchObject([
      { status: "ok" },
      { status: "cancelled", error: { code: "outcome_unknown" } },
      {},
    ]);
    expect(warnings).toEqual([expect.stringMatching(/outcome unknown: tools.send\./)]);
  });

  test("never starts a call that was made as the program ended", async () => {
    const { warnings } = await run("tools.send({ to: 'a' }); return 1");
    expect([sent, warnings]).toEqual([[], [expect.stringContaining("tools.send")]]);
  });

  test("records the arguments of a call that was made as the program ended", async () => {
    const { id } = await runtime.run({ code: "store('k', 1); tools.echo({ n: 1 }); return 1", session: "last" });
    expect((await runtime.calls(id)).calls).toMatchObject([{ args: { n: 1 }, status: "cancelled" }]);
  });

  test("attaches the images in a returned value, once", async () => {
    const shot = { type: "image", mimeType: "image/png", data: "QUJD" };
    const returning = (value) => runtime.run({ code: `const shot = ${JSON.stringify(shot)}; return ${value}` });
    expect(await returning("shot")).toMatchObject({ output: "", images: [shot], value: shot });
    const nested = await returning("image(shot), { page: 1, shot }");
    expect(nested.images).toEqual([shot]);
    expect(JSON.parse(nested.output)).toEqual({ page: 1, shot: { ...shot, data: "(attached)" } });
  });

  test("lists the side effects of a failed run, with its id", async () => {
    const { id, output } = await run("print('start'); await tools.send({ to: 'bo' }); null.x");
    expect(output).toMatch(/^start\n/);
    expect(output).toContain('send {"to":"bo"}');
    expect(output).toContain(`reuse: "${id}"`);
  });

  test("comes when it is cancelled, by id or by signal", async () => {
    aborted = 0;
    const { id } = await run("await tools.hang()", { wait: false });
    await vi.waitFor(async () => expect((await runtime.calls(id)).calls).toMatchObject([{ status: "running" }]), {
      timeout: 20_000,
    });
    expect((await runtime.cancel(id)).error.code).toBe("cancelled");
    expect(aborted).toBe(1);
    const signalled = await runtime.run({ code: "await tools.hang()" }, { signal: AbortSignal.timeout(50) });
    expect(signalled.error.code).toBe("cancelled");
  });
});

describe("the record", () => {
  test("pages through calls, and cuts long values on request", async () => {
    const { id } = await run("for (let n = 0; n < 5; n++) await tools.echo({ n, pad: 'x'.repeat(2e5) })");
    const first = await runtime.calls(id, { limit: 3, valueChars: 10 });
    expect(first.calls.map(({ id, cut }) => [id, cut])).toEqual([1, 2, 3].map((n) => [n, ["args", "result"]]));
    const rest = await runtime.calls(id, { cursor: first.next_cursor, limit: 2 });
    expect(rest.calls.map(({ result }) => result.n)).toEqual([3, 4]);
    expect(rest.next_cursor).toBeUndefined();
  });

  test("tells the same events live and afterwards, from any point", async () => {
    const { id } = await run("print('a'); await tools.echo({ ms: 100 }); print('b')", { wait: false });
    const live = await Array.fromAsync(runtime.events(id));
    expect(live.map(({ type }) => type)).toEqual(["status", "output", "call", "result", "output", "end"]);
    expect(await Array.fromAsync(runtime.events(id, { after: live[2].id }))).toEqual(live.slice(3));
  });

  test("gives requests with one key one run", async () => {
    const request = { code: "return tools.send({ to: 'once', ms: 50 })" };
    const runs = await Promise.all([1, 2, 3].map(() => runtime.run(request, { idempotencyKey: "k" })));
    expect(new Set(runs.map(({ id }) => id)).size).toBe(1);
    expect([sent, runs[2].value]).toEqual([["once"], { to: "once", number: 1 }]);
    await expect(runtime.run({ code: "2" }, { idempotencyKey: "k" })).rejects.toMatchObject({ status: 422 });
  });
});

describe("the store", () => {
  test("commits all of a run's writes, or none", async () => {
    await run("store('a', 1); store('b', 2)", { session: "atomic" });
    await run("store('a', 9); store('b', undefined); throw new Error('no')", { session: "atomic" });
    expect((await run("return [load('a'), load('b')]", { session: "atomic" })).value).toEqual([1, 2]);
    expect((await run("return typeof load('a')", { session: "other" })).value).toBe("undefined");
    await run("store('a', 1)");
    expect((await run("return typeof load('a')")).value).toBe("undefined");
  });

  test("loses none of a hundred concurrent increments", async () => {
    const code = "const n = load('n') ?? 0; await tools.echo({}); store('n', n + 1); return n";
    const runs = await Promise.all(Array.from({ length: 100 }, () => run(code, { session: "counter" })));
    expect(runs.map(({ value }) => value).sort((a, b) => a - b)).toEqual([...runs.keys()]);
    expect((await run("return load('n')", { session: "counter" })).value).toBe(100);
  });

  test("refuses to grow past a session's limit, and keeps what it had", async () => {
    const fill = (prefix) =>
      run(`for (let i = 0; i < 10; i++) store('${prefix}' + i, 'x'.repeat(1e6))`, { session: "full" });
    expect((await fill("a")).status).toBe("completed");
    expect((await fill("b")).output).toContain("limits.storeSessionBytes");
    expect((await run("return [load('a0').length, typeof load('b0')]", { session: "full" })).value).toEqual([
      1e6,
      "undefined",
    ]);
  });
});
