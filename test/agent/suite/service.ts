import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { createClient } from "../../../src/client/index.ts";
import { createApp } from "../../../src/index.ts";
import { startApp } from "../../support/app.ts";
import { call, KEY, program, startModel } from "../../support/models.ts";
import { startRuntime, tempDir } from "../../support/runtime.ts";
import { codemode, jsonApi, launch, startService } from "../../support/service.ts";

const model = await startModel();
const models = { main: model.settings() };
const soon = { timeout: 30_000 };
const approve = ({ id }) => ({ id, approve: true });

/** A step that never answers. `reached` resolves when the model is asked. */
function stall() {
  const { promise: reached, resolve } = Promise.withResolvers();
  const step = (request) => {
    resolve(request);
    return request.closed.then(() => "Too late.");
  };
  return { reached, step };
}

describe("over HTTP", async () => {
  Object.assign(process.env, { AGENT_TEST_BOT: "bot-token-0123456789", AGENT_TEST_BOSS: "boss-token-0123456789" });
  const options = {
    workspace: tempDir(),
    dataDir: tempDir(),
    models,
    permissions: { ask: { write: true } },
    approvals: "operator",
    tokens: [
      { name: "bot", env: "AGENT_TEST_BOT" },
      { name: "boss", env: "AGENT_TEST_BOSS", operator: true },
    ],
  };
  const [app, replica] = [createApp(await startRuntime(options)), createApp(await startRuntime(options))];
  const clientOf = (app, token) => createClient({ token, fetch: (url, init) => app.request(url, init) });
  const bot = clientOf(app, process.env.AGENT_TEST_BOT);
  const api = jsonApi((path, init) => app.request(path, init), process.env.AGENT_TEST_BOT);

  test("a turn streams, waits, and is resumed by an operator on another replica", async () => {
    model.script(program('return (await tools.write({ path: "a.txt", content: "hi" })).bytes'), "Written.");
    const types = [];
    const onEvent = ({ type }) => type === "run" || types.push(type);
    const turn = await bot.agent.send("a/b", { content: "Write", interactive: true }, { onEvent });
    expect(types.splice(0)).toEqual(["start", "step", "tool_call", "end"]);
    const request = { answers: turn.pending.map(approve) };
    await expect(bot.agent.resume("a/b", turn.id, request, { onEvent })).rejects.toMatchObject({ status: 403 });
    const boss = clientOf(replica, process.env.AGENT_TEST_BOSS);
    await expect(boss.agent.get("a/b", turn.id)).rejects.toMatchObject({ status: 404 });
    const ended = await boss.agent.resume("a/b", turn.id, request, { caller: "bot", onEvent });
    expect(types).toEqual(["start", "tool_result", "step", "text", "text", "end"]);
    expect(await bot.agent.conversation("a/b")).toMatchObject({
      turn: { ...ended, text: "Written." },
      messages: [{ text: "Write" }, { tool_calls: [{ result: { text: "2" } }] }, { text: "Written." }],
    });
  });

  test("a turn is cancelled from another replica", async () => {
    const { reached, step } = stall();
    model.script(step);
    const { status, body: turn } = await api.post("/v1/sessions/c/messages", { content: "Think", wait: false });
    expect([status, turn.status]).toEqual([202, "running"]);
    const { closed } = await reached;
    const other = clientOf(replica, process.env.AGENT_TEST_BOT);
    await expect(other.agent.send("c", { content: "Hi" })).rejects.toMatchObject({ status: 409 });
    expect((await other.agent.cancel("c", turn.id)).stop_reason).toBe("cancelled");
    await closed;
  });

  test("hanging up on a stream cancels the turn", async () => {
    const { reached, step } = stall();
    model.script(step);
    const headers = { authorization: `Bearer ${process.env.AGENT_TEST_BOT}`, accept: "text/event-stream" };
    const body = new Blob([JSON.stringify({ content: "Think" })], { type: "application/json" });
    const response = await app.request("/v1/sessions/h/messages", { method: "POST", headers, body });
    await reached;
    await response.body.cancel();
    await expect.poll(async () => (await bot.agent.conversation("h")).turn.stop_reason, soon).toBe("cancelled");
  });

  test("a message sent again with its key gets the same turn", async () => {
    model.script("Once.");
    const send = (content) => bot.agent.send("k", { content }, { idempotencyKey: "one" });
    expect(await send("Hi")).toEqual(await send("Hi"));
    await expect(send("Another")).rejects.toMatchObject({ status: 422, code: "idempotency_key_reused" });
    expect(model.requests).toHaveLength(1);
  });

  test("deleting the session stops its turn, and leaves no conversation", async () => {
    const { reached, step } = stall();
    model.script(step);
    const sending = bot.agent.send("d", { content: "Think" }).catch((error) => error);
    const { closed } = await reached;
    await bot.sessions.delete("d");
    await Promise.all([closed, sending]);
    expect(await bot.agent.conversation("d")).toEqual({ messages: [] });
  });

  test.each([{}, { content: " " }, { content: "Hi", extra: 1 }, { content: "Hi", profile: "absent" }])(
    "%j is refused as a problem, even for a stream",
    async (body) => {
      const { status, headers } = await api.post("/v1/sessions/r/messages", body, {
        headers: { accept: "text/event-stream" },
      });
      expect([status, headers.get("content-type")]).toEqual([400, "application/problem+json"]);
    },
  );
});

test("after SIGKILL and after SIGTERM, turns and their subagents go on, and repeat nothing", async () => {
  const options = {
    config: { models, limits: { shutdownMs: 50, runners: 2 } },
    args: ["--allow-write=log", "--ask-write=*.asked"],
    env: { STAND_IN_API_KEY: KEY },
    workspace: tempDir(),
    dataDir: tempDir(),
  };
  let service = await startService(options);

  for (const signal of ["SIGKILL", "SIGTERM"]) {
    const messages = (session) => `/v1/sessions/${session}-${signal}/messages`;
    const [thinking, delegated] = [stall(), stall()];
    const count = program('store("n", (load("n") ?? 0) + 1); return load("n")');
    model.script(call("write", { path: `${signal}.asked`, content: "yes" }));
    const waiting = (await service.post(messages("w"), { content: "Ask", interactive: true })).body;
    model.script(count, thinking.step);
    await service.post(messages("t"), { content: "Count", wait: false });
    await thinking.reached;
    model.script(program('return tools.agent({ description: "d", prompt: "Count" })'), count, delegated.step);
    await service.post(messages("s"), { content: "Delegate", wait: false });
    await delegated.reached;
    await service.stop(signal);

    model.always(({ said, last }) => `${said[0]}: ${last}`);
    service = await startService(options);
    const textOf = async (session) => (await service.get(messages(session))).body.turn.text;
    await expect.poll(() => textOf("t"), soon).toBe("Count: 1");
    await expect.poll(() => textOf("s"), soon).toBe("Delegate: Count: 1");
    const answers = waiting.pending.map(approve);
    expect((await service.post(`${messages("w")}/${waiting.id}/resume`, { answers })).body.status).toBe("completed");
    expect(readFileSync(join(options.workspace, `${signal}.asked`), "utf8")).toBe("yes");
    expect([model.requests.length, model.refused]).toEqual([4, []]);
  }
}, 120_000);

describe("codemode agent", () => {
  test("works from a key in the environment, and goes on in a session", async () => {
    const cwd = tempDir({ "a.txt": "apple" });
    const args = ["agent", "--data-dir", tempDir(), "--session", "s"];
    const env = { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: model.url };
    model.script({ text: "Reading.", ...call("read", { path: "a.txt" }) }, ({ last }) => `It says ${last}.`);
    const first = await codemode([...args, "read a.txt"], { cwd, env });
    expect(first).toMatchObject({ code: 0, stdout: "It says apple.\n", stderr: expect.stringContaining("→ read") });

    model.script({ status: 401 });
    const second = await codemode([...args, "--json", "--model", "claude-other", "-"], {
      cwd,
      env,
      input: "\ufeffAgain",
    });
    expect([second.code, JSON.parse(second.stdout).error.code]).toEqual([1, "model_unauthorized"]);
    expect(model.requests[0]).toMatchObject({ model: "claude-other", said: ["read a.txt", "Again"] });
  });

  test("says what to set when it has no model", async () => {
    expect(await codemode(["agent", "Hi"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("ANTHROPIC_API_KEY"),
    });
  });
});

describe("the examples", () => {
  const files = { "a.txt": "apple" };
  const example = (name, options) => {
    model.script(
      program("return missing"),
      program('return tools.read({ path: "a.txt" })'),
      ({ last }) => `It says ${last}.`,
    );
    return launch(process.execPath, [fileURLToPath(new URL(`../../../examples/${name}.js`, import.meta.url))], options)
      .exited;
  };

  test("Anthropic's tool runner, over a runtime", async () => {
    const env = { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: model.url };
    expect(await example("anthropic", { env, cwd: tempDir(files) })).toMatchObject({
      stderr: "",
      code: 0,
      stdout: "It says apple.\n",
    });
    expect(model.requests[1].results).toMatchObject([{ is_error: true, text: expect.stringContaining("missing") }]);
    expect(Object.keys(model.requests[0].body.tools[0])).toEqual(["name", "description", "input_schema"]);
  });

  test("OpenAI's Responses API, over the client", async () => {
    const service = await startApp({ workspace: tempDir(files) });
    const env = { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${model.url}/v1`, CODEMODE_URL: service.url };
    expect(await example("openai", { env })).toMatchObject({ code: 0, stdout: "It says apple.\n" });
  });
});
