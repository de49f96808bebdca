import type Anthropic from "@anthropic-ai/sdk";
import { codemodeTool } from "codemode-runtime/anthropic";
import { createClient } from "codemode-runtime/client";
import { codemodeChatTool, codemodeTool as responsesTool } from "codemode-runtime/openai";
import type OpenAI from "openai";
import { z } from "zod";

const client = createClient({ baseUrl: process.argv[2] });
const run = await client.run({
  code: "return tools.shout({ text: 'hi' })",
  tools: { shout: { description: "Shout", input: z.object({ text: z.string() }), run: () => "HI" } },
});
// @ts-expect-error A run's fields are typed.
run.status satisfies number;

const anthropic = (await codemodeTool(client)) satisfies Anthropic.Tool;
const responses = (await responsesTool(client)) satisfies OpenAI.Responses.Tool;
const chat = (await codemodeChatTool(client)) satisfies OpenAI.ChatCompletionTool;
console.log(run.value, anthropic.name, responses.name, chat.function.name);
