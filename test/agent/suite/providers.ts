import { describe, expect, test, vi } from "vitest";
import { call, KEY, PROVIDERS, program, startModel, USAGE } from "../../support/models.ts";
import { startRuntime, tempDir } from "../../support/runtime.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const model = await startModel();
const models = {
  ...Object.fromEntries(PROVIDERS.map((kind) => [kind, model.settings(kind)])),
  small: model.settings("anthropic", { contextTokens: 8000 }),
  keyless: model.settings("compatible", { apiKeyEnv: undefined }),
  unset: model.settings("anthropic", { apiKeyEnv: "STAND_IN_UNSET_KEY" }),
  wrong: model.settings("openai", { apiKeyEnv: "STAND_IN_WRONG_KEY" }),
};
process.env.STAND_IN_WRONG_KEY = "wrong-key-0123456789";
const { agent } = await startRuntime({
  workspace: tempDir({ "dot.png": Buffer.from(PNG, "base64"), "long.txt": "word ".repeat(2000) }),
  models,
  profiles: Object.fromEntries(Object.keys(models).map((name) => [name, { model: name, tools: ["read", "echo"] }])),
});

let sessions = 0;
function chat(profile) {
  const session = `s${++sessions}`;
  const say = (content, more = {}, onEvent?) => agent.send(session, { content, profile, ...more }, { onEvent });
  /** The provider still takes the conversation. Gives what it was sent. */
  async function goesOn() {
    expect(model.refused).toEqual([]);
    model.script("Still here.");
    expect(await say("Go on")).toMatchObject({ status: "completed", text: "Still here." });
    expect(model.refused).toEqual([]);
    return model.requests[0];
  }
  return { session, say, goesOn };
}

describe.each(PROVIDERS)("%s", (provider) => {
  test("calls tools together, streams the answer and counts the tokens", async () => {
    const { say, goesOn } = chat(provider);
    const calls = [
      { name: "echo", args: { n: 1 } },
      { name: "codemode", args: { code: "return 6 * 7" } },
    ];
    model.script({ text: "Looking.", calls }, "It is 42 🎉");
    const pieces = [];
    const turn = await say("What is it?", {}, (event) => event.type === "text" && pieces.push(event.text));
    expect(turn).toMatchObject({ status: "completed", stop_reason: "end_turn", text: "It is 42 🎉", steps: 2 });
    expect(turn.usage).toEqual(Object.fromEntries(Object.entries(USAGE).map(([name, count]) => [name, 2 * count])));
    expect(pieces).toEqual(["Look", "ing.", "It is", " 42 🎉"]);
    expect(model.requests[1].results.map(({ text }) => text)).toEqual(['{"n":1}', "42"]);
    expect((await goesOn()).said).toEqual(["What is it?", "Go on"]);
  });

  test("is shown the user's images and a tool's", async () => {
    model.script(call("read", { path: "dot.png" }), "A dot.");
    await chat(provider).say("Look", { images: [{ type: "image", mimeType: "image/png", data: PNG }] });
    expect(model.requests.map(({ images }) => images)).toEqual([1, 2]);
    expect(model.requests[1].last).not.toContain(PNG);
  });

  test("is told of malformed arguments, and half a program never runs", async () => {
    const { say, session, goesOn } = chat(provider);
    const half = { name: "codemode", json: '{"code": "return 1", "reu' };
    const whole = program("return 1");
    model.script({ calls: [half, { name: "echo", json: "[1]" }] }, { ...whole, stop: "max_tokens" }, "Sorry.");
    expect(await say("Try")).toMatchObject({ stop_reason: "end_turn", steps: 3 });
    expect(model.requests[2].results.map(({ text }) => text.split(":")[0])).toEqual([
      "invalid_arguments",
      "invalid_arguments",
      "too_large",
    ]);
    const calls = (await agent.conversation(session)).messages.flatMap((message) => message.tool_calls ?? []);
    expect(calls.map((made) => made.run_id)).toEqual([undefined, undefined, undefined]);
    await goesOn();
  });

  test("is told of a name that no tool could have, and is not sent it back", async () => {
    const { say, goesOn } = chat(provider);
    model.script({ calls: ["tools.echo", ""].map((name) => ({ name, args: {} })) }, "Sorry.");
    expect((await say("Try")).text).toBe("Sorry.");
    expect(model.requests[1].results[0].text).toMatch(/^unknown_tool.*tools\.echo/);
    await goesOn();
  });

  test("a refusal ends the turn, runs nothing and is not sent again", async () => {
    const { say, goesOn } = chat(provider);
    model.script({ text: "No.", stop: "refusal", ...call("echo", {}) });
    expect(await say("Do harm")).toMatchObject({ status: "completed", stop_reason: "refusal", text: "No." });
    expect(await goesOn()).toMatchObject({ said: ["Go on"], results: [] });
  });

  test("an answer that is cut off says so, and an empty one is left out", async () => {
    const { say, goesOn } = chat(provider);
    model.script({ text: "It was the", stop: "max_tokens" }, { text: "" });
    expect(await say("Write")).toMatchObject({ stop_reason: "max_tokens", text: "It was the" });
    expect(await say("More")).toMatchObject({ stop_reason: "end_turn", text: "" });
    await goesOn();
  });

  test("a broken stream is asked for again", async () => {
    const types = [];
    model.script({ text: "Lost words", ...call("echo", {}), cut: provider.length % 2 ? "reset" : true }, "Whole.");
    const turn = await chat(provider).say("Hi", {}, ({ type }) => types.push(type));
    expect(turn).toMatchObject({ text: "Whole.", steps: 1 });
    expect(types.filter((type) => type !== "text")).toEqual(["start", "step", "retry", "end"]);
  });

  test("a rate limit that lasts fails the turn, and keeps its results", async () => {
    const { say, goesOn } = chat(provider);
    model.script(call("echo", { kept: true }), ...Array(3).fill({ status: 429 }));
    expect(await say("Hi")).toMatchObject({
      status: "failed",
      stop_reason: "error",
      error: { code: "model_rate_limited" },
    });
    expect((await goesOn()).last).toBe('{"kept":true}');
  });
});

test("a stream that keeps breaking fails the turn", async () => {
  const { say, goesOn } = chat("anthropic");
  model.always({ text: "Half", cut: true });
  expect((await say("Hi")).error.code).toBe("stream_broken");
  expect(model.requests).toHaveLength(3);
  await goesOn();
});

test("Anthropic: the prefix is cached and sent back unchanged, a pause is resent and a garbled reply discarded", async () => {
  model.script(
    { text: "One", stop: "pause" },
    { ...call("echo", { bad: 1 }), stop: "garbled" },
    call("echo", {}),
    "Two",
  );
  expect(await chat("anthropic").say("Hi")).toMatchObject({ text: "Two", steps: 3 });
  const [first, , third, last] = model.requests.map(({ body }) => body);
  expect(last).toMatchObject({ cache_control: { type: "ephemeral" }, system: first.system, tools: first.tools });
  expect(last.messages.slice(0, 2)).toEqual(third.messages);
  expect(last.messages[2].content.map(({ type }) => type)).toEqual(["thinking", "tool_use"]);
  expect(model.requests[3].results).toHaveLength(1);
});

test("a conversation can pass from each provider to the next", async () => {
  const { say } = chat("anthropic");
  for (const profile of [...PROVIDERS, "anthropic"]) {
    model.script(call("echo", { profile }), "Done.");
    expect(await say("Next", { profile })).toMatchObject({ status: "completed" });
    expect(model.refused).toEqual([]);
  }
  expect(model.requests[1].results).toHaveLength(5);
});

test("a missing key refuses the message, names the variable and stores nothing", async () => {
  const { say, session } = chat("unset");
  await expect(say("Hi")).rejects.toMatchObject({
    status: 422,
    message: expect.stringContaining("STAND_IN_UNSET_KEY"),
  });
  expect(await agent.conversation(session)).toEqual({ messages: [] });
});

test("a wrong key is reported, and not repeated", async () => {
  const { error } = await chat("wrong").say("Hi");
  expect(error).toEqual({ code: "model_unauthorized", message: expect.stringContaining("bad key [the key]") });
});

test("a compatible server with no key is not sent OpenAI's, or the headers meant for it", async ({
  onTestFinished,
}) => {
  vi.stubEnv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: private");
  vi.stubEnv("OPENAI_API_KEY", KEY);
  onTestFinished(() => void vi.unstubAllEnvs());
  model.script("Hi.");
  await chat("keyless").say("Hi");
  expect(model.requests.map(({ key, headers }) => [key, headers["x-gateway-key"]])).toEqual([[undefined, undefined]]);
});

describe("a conversation that outgrows the context", () => {
  const read = call("read", { path: "long.txt" });
  const whole = (request) => request.results.map(({ text }) => text.length >= 10_000);

  test("loses its oldest tool results first, and only for the model", async () => {
    const { say, session } = chat("small");
    model.script(read, read, read, read, "Done.");
    expect((await say("Read it")).text).toBe("Done.");
    expect(model.refused).toEqual([]);
    expect(whole(model.requests[4])).toEqual([false, false, true, true]);
    expect(model.requests[4].said).toEqual(["Read it"]);
    const { messages } = await agent.conversation(session);
    expect(messages[1].tool_calls[0].result.text.length).toBeGreaterThanOrEqual(10_000);
  });

  test("then loses its oldest turns", async () => {
    const { say } = chat("small");
    model.always("Noted.");
    for (const letter of "abcd") await say(letter.repeat(8000));
    expect(model.requests[3].said.map((text) => text[0])).not.toContain("a");
    expect(model.requests[3].said.at(-1)[0]).toBe("d");
    expect(model.refused).toEqual([]);
  });

  test.each([{ status: 400 }, { stop: "context" }])("is narrowed when the provider answers %j", async (tooLong) => {
    const { say, goesOn } = chat("anthropic");
    model.script(read, read, tooLong, "Done.");
    expect((await say("Read it")).text).toBe("Done.");
    expect(model.requests.slice(2).map(whole)).toEqual([
      [true, true],
      [false, true],
    ]);
    expect(whole(await goesOn())).toEqual([false, true]);
  });

  test("a message that can never fit fails alone", async () => {
    const { say, goesOn } = chat("openai");
    model.script("Hello.");
    await say("Hi");
    model.always({ status: 400, code: "context_length_exceeded" });
    expect((await say("x".repeat(1000))).error.code).toBe("context_exceeded");
    expect((await goesOn()).said).toEqual(["Hi", "Go on"]);
  });
});
