import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { z } from "zod";
import { ApiError, createClient } from "../../src/client/index.ts";
import { startApp } from "../support/app.ts";
import { launch } from "../support/service.ts";
import { until } from "../support/until.ts";

const api = await startApp({ permissions: { ask: { write: true } }, limits: { requestBytes: 100_000 } });
const client = createClient({ baseUrl: `${api.url}/` });
const tool = (run, input = { type: "object" }) => ({ description: "A test tool", input, run });
const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

test("client tools run together, and a slow one holds up only what depends on it", async () => {
  const released = Promise.withResolvers();
  const run = await client.run({
    only: [],
    code: "return Promise.all([tools.slow({}), tools.double({}).then((n) => tools.release({ n }))])",
    tools: {
      slow: tool(() => released.promise),
      double: tool(({ n }) => n * 2, z.object({ n: z.number().default(21) })),
      release: tool(({ n }) => released.resolve(n)),
    },
  });
  expect(run).toMatchObject({ status: "completed", value: [42, null] });
});

test("a tool's failure rejects its call, and not the client", async () => {
  const run = await client.run({
    code: `const names = ["absent", "map", "huge"];
      return Promise.all(names.map((name) => tools[name]({}).catch((error) => [error.code, error.message])))`,
    tools: {
      absent: tool(() => Promise.reject(Object.assign(new Error("No such order"), { code: "not_found" }))),
      map: tool(() => ({ rows: new Map() })),
      huge: tool(() => "x".repeat(100_000)),
    },
  });
  expect(run.value).toEqual([
    ["not_found", expect.stringContaining("No such order")],
    ["tool_failed", expect.stringContaining("result.rows is a Map")],
    ["too_large", expect.stringContaining("limits.requestBytes")],
  ]);
});

test.each(["request", "reply"])("no tool runs twice when every other %s is lost", async (lost) => {
  let requests = 0;
  const flaky = createClient({
    baseUrl: api.url,
    async fetch(url, init) {
      if (requests++ % 2) return fetch(url, init);
      if (lost === "reply") await (await fetch(url, init)).text();
      throw new TypeError("fetch failed");
    },
  });
  const charged = [];
  const run = await flaky.run({
    code: "return [await tools.charge({ n: 1 }), await tools.charge({ n: 2 })]",
    session: lost,
    tools: { charge: tool(({ n }) => charged.push(n)) },
  });
  expect([run.value, charged]).toEqual([
    [1, 2],
    [1, 2],
  ]);
  expect((await client.runs.list({ session: lost })).runs).toHaveLength(1);
});

test("approvals and questions go to their functions", async () => {
  const run = await client.run({
    code: `await Promise.allSettled(["yes", "no"].map((path) => tools.write({ path, content: "" })));
      return tools.ask_user({ questions: [{ question: "Which?", options: [{ label: "A" }, { label: "B" }] }] })`,
    onApproval: ({ args }) => args.path === "yes",
    onQuestion: (questions) => questions.map(({ options }) => ({ selected: [options[1].label] })),
  });
  expect(run.value).toEqual({ answers: [{ question: "Which?", selected: ["B"] }] });
  expect(["yes", "no"].map((name) => existsSync(join(api.workspace, name)))).toEqual([true, false]);
});

test("a run that needs what no function covers comes back waiting, and can be finished", async () => {
  const waiting = await client.run({ code: "await tools.write({ path: 'later', content: '' })", interactive: true });
  expect(waiting.status).toBe("waiting");
  expect((await client.finish(waiting.id, { onApproval: () => true })).status).toBe("completed");
  expect((await client.runs.undo(waiting.id)).restored).toEqual(["later"]);
});

test("an abort cancels the run and the tool at work", async () => {
  const stop = new AbortController();
  let context;
  const hang = tool((_, given) => new Promise(() => (context = given)));
  const run = client.run({ code: "await tools.hang({})", tools: { hang }, signal: stop.signal });
  await until(() => context);
  stop.abort(new Error("enough"));
  await expect(run).rejects.toThrow("enough");
  expect(context.signal.aborted).toBe(true);
  expect((await client.runs.get(context.runId)).error.code).toBe("cancelled");
});

test("events come once each and in order, through streams that break off", async () => {
  const { id } = await client.run({
    code: "for (const word of ['é', 'two', '😀']) { print(word); await tools.echo({}) }",
  });
  const whole = await Array.fromAsync(client.runs.events(id));
  const broken = createClient({
    baseUrl: api.url,
    async fetch(url, init) {
      const response = await fetch(url, init);
      if (!url.includes("/events")) return response;
      const frames = (await response.text()).split(/(?<=\n\n)/);
      const bytes = Buffer.from(frames.slice(0, 4).join("") + (frames[4]?.slice(0, -9) ?? ""));
      return new Response(ReadableStream.from(Array.from(bytes, (byte) => Uint8Array.of(byte))));
    },
  });
  expect(whole.length).toBeGreaterThan(8);
  expect(await Array.fromAsync(broken.runs.events(id))).toEqual(whole);
  expect(await Array.fromAsync(client.runs.events(id, { after: whole.at(-3).id }))).toEqual(whole.slice(-2));
});

test("sessions, the store and direct calls", async () => {
  const session = "a/b?c";
  await client.sessions.put(session, { tools: ["echo"] });
  await client.store.replace(session, { kept: 1 });
  await client.store.set(session, "..", null);
  expect(await client.store.all(session)).toEqual({ kept: 1, "..": null });
  expect(await client.store.get(session, "absent")).toBeUndefined();
  expect((await client.tools.list({ session })).tools.map(({ name }) => name)).toEqual(["echo"]);
  expect(await client.tools.call("echo", { n: 1 }, { session })).toEqual({ n: 1 });
  const refused = await client.tools.call("read", { path: "a" }, { session }).catch((error) => error);
  expect(refused).toBeInstanceOf(ApiError);
  expect(refused).toMatchObject({ status: 404, code: "unknown_tool" });
  await client.sessions.delete(session);
  await expect(client.sessions.get(session)).rejects.toMatchObject({ status: 404 });
});

test("it bundles for a browser, with no dependency", async () => {
  const entryPoints = [inRepository("src/client/index.ts")];
  const { metafile } = await build({ entryPoints, bundle: true, platform: "browser", write: false, metafile: true });
  expect(Object.keys(metafile.inputs).filter((path) => !/src\/(client|shared)\//.test(path))).toEqual([]);
});

test.each([
  ["python3", "examples/client-tools.py"],
  [process.execPath, "examples/client-tools.js"],
])("the example: %s %s", async (program, script) => {
  const { exited } = launch(program, [inRepository(script), api.url], { env: { no_proxy: "127.0.0.1" } });
  expect(await exited).toMatchObject({ code: 0, stdout: "Sold out: pears\n" });
});
