import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { codemodeTool as anthropicTool } from "../../../src/adapters/anthropic.ts";
import { codemodeChatTool, codemodeTool as responsesTool } from "../../../src/adapters/openai.ts";
import { createClient } from "../../../src/client/index.ts";
import { createApp } from "../../../src/index.ts";
import { KEY, program, startModel } from "../../support/models.ts";
import { startRuntime } from "../../support/runtime.ts";

const PICTURE =
  'image("data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==")';

const model = await startModel();
const runtime = await startRuntime();
const app = createApp(runtime);
const client = createClient({ fetch: (url, init) => app.request(url, init) });

describe.each([
  ["a runtime", runtime],
  ["a client", client],
])("over %s", (_, host) => {
  test("the Anthropic tool serves a loop of one's own, with images", async () => {
    const tool = await anthropicTool(host);
    const anthropic = new Anthropic({ apiKey: KEY, baseURL: model.url });
    const messages = [{ role: "user", content: "Draw" }];
    const ask = () => anthropic.messages.create({ model: "claude", max_tokens: 100, tools: [tool], messages });
    model.script(program(`${PICTURE}; return 1`), "Drawn.");
    const { content } = await ask();
    messages.push({ role: "assistant", content }, { role: "user", content: [await tool.result(content.at(-1))] });
    await ask();
    expect(model.requests[1].results).toEqual([{ text: "1", images: 1, is_error: false }]);
  });

  test("the chat tool serves runTools, and keeps the store between programs", async () => {
    const runs = [];
    const tools = [await codemodeChatTool(host, { onRun: (run) => runs.push(run.status) })];
    const openai = new OpenAI({ apiKey: KEY, baseURL: `${model.url}/v1` });
    model.script(program('store("n", 7)'), program('return load("n")'), ({ last }) => last);
    const runner = openai.chat.completions.runTools({
      model: "local",
      tools,
      messages: [{ role: "user", content: "Go" }],
    });
    expect([await runner.finalContent(), runs]).toEqual(["7", ["completed", "completed"]]);
  });

  test("the model's mistakes are results, and its tools can be narrowed", async () => {
    const tool = await responsesTool(host, { tools: ["echo"] });
    const outputOf = async (text) => (await tool.result({ call_id: "c", arguments: text })).output;
    expect(tool.description).not.toContain("grep");
    expect(await outputOf('{"code": "retu')).toContain("invalid_arguments");
    expect(await outputOf('{"code": "1", "reuse": "run_absent"}')).toContain("run_absent");
    expect(await outputOf('{"code": "await tools.find({ pattern: \'*\' })", "reuse": null}')).toContain("unknown_tool");
  });
});
