// Calls made in quick succession travel by a shortcut past the pipes, and share the stack of their call site.
import { readdirSync, readlinkSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { defineTool, ToolError } from "../../src/index.ts";
import { Shortcut } from "../../src/isolate/shortcut.ts";
import { ShortcutFiles } from "../../src/isolate/shortcut-files.ts";
import { toolsWithOneSite } from "../../src/isolate/source/call-sites.ts";
import { echo, later, startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";

const give = defineTool({
  name: "give",
  description: "Gives the kind of result that it is asked for",
  readOnly: true,
  input: { type: "object" },
  run({ kind, n }) {
    if (kind === "error") throw new ToolError("not_found", `no ${n}`);
    return { text: "é😀".repeat(n), list: new Array(n).fill(0), null: null }[kind];
  },
});

test("a chain of calls gets every result whole and in order, whatever their sizes and whatever is between", async () => {
  const runtime = await startRuntime({ tools: [echo, give] });
  const size = fc.constantFrom(0, 1, 680, 2000, 3001, 40_000);
  const kind = fc.constantFrom("text", "list", "null", "nothing", "error", "echo", "print", "load", "sleep");
  const property = fc.asyncProperty(fc.array(fc.tuple(kind, size), { minLength: 60, maxLength: 80 }), async (steps) => {
    const code = `const seen = [];
      for (const [kind, n] of ${JSON.stringify(steps)}) {
        if (kind === "print") print(n);
        if (kind === "load") load("key" + seen.length);
        if (kind === "sleep") await new Promise((done) => setTimeout(done, 1));
        const result = kind === "echo"
          ? (await tools.echo({ text: "é😀".repeat(n) })).text
          : await tools.give({ kind, n }).catch((error) => error.message);
        seen.push(kind === "error" ? result : result?.length ?? String(result));
      }
      return seen`;
    const expected = steps.map(
      ([kind, n]) => ({ text: 3 * n, echo: 3 * n, list: n, null: "null", error: `no ${n}` })[kind] ?? "undefined",
    );
    expect((await runtime.run({ code, session: "chain" })).value).toEqual(expected);
  });
  await fc.assert(property, { seed: 8, numRuns: 6 });
});

test.each([
  ["one site", "for (const kind of ['null', 'null', 'error'])\n  await tools.give({ kind, n: 1 })", 2],
  ["two sites", "await tools.give({ n: 1 });\n\nawait tools.give({ kind: 'error', n: 1 })", 3],
  ["an alias", "const { give } = tools;\nawait tools.give({ n: 1 });\nawait give({ kind: 'error', n: 1 })", 3],
  ["a computed name", "await tools.give({ n: 1 });\nawait tools['give']({ kind: 'error', n: 1 })", 2],
  ["a reference", "const give = tools.give;\nawait give({ n: 1 });\nawait give({ kind: 'error', n: 1 })", 3],
  ["made code", "const f = new Function('a', 'return tools.give(a)');\nawait f({});\nawait f({ kind: 'error' })", 3],
  ["a hidden name", "await tools.give({});\nawait globalThis['too' + 'ls'].give({ kind: 'error' })", 2],
  ["changed built-ins", "delete Array.prototype.includes;\nawait tools.give({ kind: 'error' })", 2],
])("a failed call is reported at its own line, with %s", async (_, code, line) => {
  const runtime = await startRuntime({ tools: [give] });
  expect((await runtime.run({ code })).error).toMatchObject({ code: "not_found", line });
});

test("only a tool that is plainly called from one place shares a stack", () => {
  expect(toolsWithOneSite("for (;;) tools.a(tools.b()); tools.b(); tools.c()")).toEqual(["a", "c"]);
  expect(toolsWithOneSite("tools.a(); list.map(tools.b)")).toEqual([]);
  expect(toolsWithOneSite("Error.stackTraceLimit = 0; tools.a()")).toEqual([]);
});

test("results that follow a failure are parsed only when the earlier ones can be dropped", async () => {
  const heavy = defineTool({
    ...give,
    input: { type: "object" },
    run({ n }) {
      if (n % 2) throw new ToolError("not_found", "odd");
      return { items: new Array(150_000).fill({}) };
    },
  });
  const runtime = await startRuntime({ tools: [heavy], limits: { memoryMb: 64 } });
  const code = `const count = (n) => tools.give({ n }).then(({ items }) => items.length, () => 0);
    return (await Promise.all(Array.from({ length: 32 }, (_, n) => count(n)))).reduce((a, b) => a + b)`;
  expect(await runtime.run({ code })).toMatchObject({ value: 16 * 150_000 });
});

test("runs go on under an embedder's fake timers", async () => {
  const runtime = await startRuntime();
  vi.useFakeTimers({ toFake: ["setImmediate", "setTimeout"] });
  later(() => vi.useRealTimers());
  const code = "return (await Promise.all(Array.from({ length: 3000 }, () => tools.echo({})))).length";
  expect((await runtime.run({ code })).value).toBe(3000);
});

describe.runIf(process.platform === "linux")("the shortcut", () => {
  test("gives each byte once and in order, however frames are copied, polled and piped", () => {
    const frame = fc.tuple(fc.constantFrom("a", "é", "😀"), fc.constantFrom(0, 3, 900, 2047, 5000));
    const step = fc.oneof(
      fc.record({ send: frame, watched: fc.boolean(), way: fc.constantFrom("send", "sendBeforePolling") }),
      fc.record({ poll: fc.constantFrom(2, 50, 20_000) }),
      fc.record({ read: fc.constantFrom(1, 7, 20_000) }),
    );
    let polledBytes = 0;
    const property = fc.property(fc.array(step, { minLength: 10, maxLength: 30 }), (steps) => {
      const files = ShortcutFiles.open();
      const sender = new Shortcut(files, (text) => {
        pipe = Buffer.concat([pipe, Buffer.from(text)]);
        return Buffer.byteLength(text);
      });
      const receiver = new Shortcut({ incoming: files.outgoing, outgoing: files.incoming }, () => 0);
      let sent = "";
      let pipe = Buffer.alloc(0);
      const received = [];
      for (const { send, watched, way, poll, read } of [
        ...steps,
        { send: ["a", 0], way: "send" },
        { read: Number.POSITIVE_INFINITY },
      ]) {
        if (send) {
          const text = `T${send[0].repeat(send[1])}\0`;
          sender.isWatched = watched;
          sender[way](text);
          sent += text;
        } else if (poll) {
          const buffer = Buffer.alloc(poll + 1, 1);
          const count = receiver.poll(buffer, 1);
          received.push(buffer.subarray(1, 1 + count));
          polledBytes += count;
        } else {
          const chunk = pipe.subarray(0, read);
          pipe = pipe.subarray(chunk.length);
          received.push(chunk.subarray(receiver.countPiped(chunk.length)));
        }
        if (receiver.isPipeDue) expect(pipe.length).toBeGreaterThan(0);
      }
      files.close();
      expect(Buffer.concat(received).toString()).toBe(sent);
    });
    const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
    fc.assert(property, { seed: 8, numRuns: 60 });
    for (const end = Date.now() + seconds * 1000; Date.now() < end; ) fc.assert(property);
    expect(polledBytes).toBeGreaterThan(0);
  }, 0);

  test("gives way to the pipe when its files fail", () => {
    const piped = [];
    const shortcut = new Shortcut({ incoming: -1, outgoing: -1 }, (text) => piped.push(text));
    expect(shortcut.poll(Buffer.alloc(10), 0)).toBe(0);
    shortcut.isWatched = true;
    shortcut.sendBeforePolling("Ta\0");
    expect([piped, shortcut.isOpen]).toEqual([["Ta\0"], false]);
  });

  /** The memory that each of this process's shortcut files holds. */
  function filesHeld() {
    return readdirSync("/proc/self/fd").flatMap((descriptor) => {
      const path = `/proc/self/fd/${descriptor}`;
      try {
        return /^\/dev\/shm\/codemode-.*\(deleted\)$/.test(readlinkSync(path)) ? [statSync(path).blocks * 512] : [];
      } catch {
        return [];
      }
    });
  }
  const bytesHeld = () => filesHeld().reduce((total, bytes) => total + bytes, 0);

  test.runIf(availableParallelism() > 1)("holds a bounded amount during a run, and nothing after it", async () => {
    const measure = defineTool({ ...give, name: "measure", input: { type: "object" }, run: bytesHeld });
    const own = await startRuntime({ tools: [echo, measure] });
    const code = `for (let n = 0; n < 4000; n++) await tools.echo({ text: "x".repeat(1900) });
      return tools.measure()`;
    const { value } = await own.run({ code });
    expect(value).toBeGreaterThan(0);
    expect(value).toBeLessThan(9 * 1024 * 1024);
    await until(() => bytesHeld() === 0);

    await own.run({ code: "await tools.echo({}); for (;;);", options: { timeout_ms: 100 } });
    await own.close();
    expect(filesHeld()).toEqual([]);
  });
});
