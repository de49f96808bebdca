// Claude, with codemode over a runtime in this process. Its programs may read the current folder.
//   ANTHROPIC_API_KEY=... node examples/anthropic.js "Which file is the longest?"
import Anthropic from "@anthropic-ai/sdk";
import { createRuntime } from "codemode-runtime";
import { codemodeTool } from "codemode-runtime/anthropic";

await using runtime = await createRuntime();

const reply = await new Anthropic().beta.messages.toolRunner({
  model: "claude-sonnet-5-6",
  max_tokens: 8000,
  tools: [await codemodeTool(runtime)],
  messages: [{ role: "user", content: process.argv[2] ?? "How many files of each type are in this folder?" }],
});

for (const block of reply.content) if (block.type === "text") console.log(block.text);
