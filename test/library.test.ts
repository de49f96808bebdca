import { existsSync } from "node:fs";
import { join } from "node:path";
import { trace } from "@opentelemetry/api";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { createClient } from "../src/client/index.ts";
import { defineTool, Refusal, ToolError } from "../src/index.ts";
import { startApp } from "./support/app.ts";
import { tempDir } from "./support/runtime.ts";
import { launch } from "./support/service.ts";

const add = defineTool({
  name: "add",
  description: "Add two numbers",
  readOnly: true,
  input: z.object({ a: z.number(), b: z.number() }),
  run: ({ a, b }) => a + b,
});
const logged = [];
const record = (fields, message) => logged.push({ ...fields, message });
const api = await startApp({
  tools: [add],
  hooks: [{ matcher: "add", before: ({ args }) => (args.a === 13 ? { deny: "Unlucky" } : undefined) }],
  permissions: { ask: { write: true } },
  log: { info: record, warn: record, error: record },
});
const { runtime } = api;

test("a run can be followed from its start, and read afterwards", async () => {
  let events;
  const onStart = (id) => (events = Array.fromAsync(runtime.events(id)));
  const run = await runtime.run({ code: "return tools.add({ a: 1, b: 2 })" }, { onStart });
  expect(run.value).toBe(3);
  expect((await events).at(-1)).toMatchObject({ type: "end", run });
  expect(await runtime.get(run.id)).toEqual(run);
  expect((await runtime.calls(run.id)).calls).toMatchObject([{ tool: "add", result: 3 }]);
  expect((await runtime.tools({ tools: ["add"] })).codemode.description).toContain("add(");
});

test("a call resolves to its result, and failures are typed", async () => {
  expect(await runtime.call("add", { a: 1, b: 2 })).toBe(3);
  const denied = await runtime.call("add", { a: 13, b: 0 }).catch((error) => error);
  expect(denied).toBeInstanceOf(ToolError);
  expect(denied.code).toBe("hook_denied");
  expect(logged).toContainEqual(expect.objectContaining({ message: "call denied", tool: "add", code: "hook_denied" }));
  await expect(runtime.run({ code: "1", profile: "absent" })).rejects.toBeInstanceOf(Refusal);
});

test("a call that waits can be resumed, and undone", async () => {
  const { details } = await runtime
    .call("write", { path: "a", content: "" }, { interactive: true })
    .catch((error) => error);
  await runtime.resume(details.run_id, { answers: [{ id: details.pending[0].id, approve: true }] });
  expect(existsSync(join(api.workspace, "a"))).toBe(true);
  await runtime.undo(details.run_id);
  expect(existsSync(join(api.workspace, "a"))).toBe(false);
});

test("spans for a run and its calls continue the caller's trace", async () => {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  onTestFinished(() => trace.disable());
  const [traceId, spanId] = ["ab".repeat(16), "cd".repeat(8)];
  const code = "await tools.add({ a: 1, b: 2 }); await tools.add({ a: 13, b: 0 })";
  const { body } = await api.post("/v1/runs", { code }, { headers: { traceparent: `00-${traceId}-${spanId}-01` } });

  const [ok, denied, run] = exporter.getFinishedSpans();
  expect(run).toMatchObject({
    name: "codemode.run",
    parentSpanContext: { traceId, spanId },
    attributes: { "codemode.run.id": body.id },
  });
  expect(ok).toMatchObject({ name: "execute_tool add", parentSpanContext: run.spanContext(), status: { code: 0 } });
  expect(denied).toMatchObject({ attributes: { "error.type": "hook_denied" }, status: { code: 2 } });
  expect(logged).toContainEqual(expect.objectContaining({ run_id: body.id, trace_id: traceId }));
});

test("a script loads nothing heavy, and exits by itself once its runtime is disposed", async () => {
  const script = `
    import { registerHooks } from "node:module";
    const loaded = new Set();
    registerHooks({ resolve: (name, context, next) => (loaded.add(name), next(name, context)) });
    const { createRuntime } = await import(${JSON.stringify(new URL("../dist/index.js", import.meta.url))});
    await using runtime = await createRuntime();
    console.log(JSON.stringify([(await runtime.run({ code: "return 1" })).value, [...loaded]]));`;
  const { code, stdout } = await launch(process.execPath, ["main.mjs"], { cwd: tempDir({ "main.mjs": script }) })
    .exited;
  const [value, loaded] = JSON.parse(stdout);
  expect([code, value]).toEqual([0, 1]);
  expect(loaded).toContain("zod");
  const heavy =
    /^(@anthropic-ai|openai|pg|@modelcontextprotocol|undici|execa|ajv|linkedom|defuddle|pino|prom-client|@hono)\b/;
  expect(loaded.filter((name) => heavy.test(name))).toEqual([]);
});

test("a schema of zod 3 is refused, by the library and by the client", async () => {
  const tool = { name: "old", description: "Old", input: z3.object({ a: z3.number() }), run: () => 1 };
  expect(() => defineTool(tool)).toThrow("The input of the tool old is not from zod 4");
  const client = createClient({ baseUrl: "http://127.0.0.1:1" });
  await expect(client.run({ code: "", tools: { old: tool } })).rejects.toThrow("Use zod 4.2 or later");
  expect(defineTool({ ...tool, input: z.toJSONSchema(z.object({})) }).name).toBe("old");
});
