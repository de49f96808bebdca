// An OpenAI model, with codemode over a service. Start one with `codemode serve`, then:
//   OPENAI_API_KEY=... node examples/openai.js "Which file is the longest?"
import { createClient } from "codemode-runtime/client";
import { codemodeTool } from "codemode-runtime/openai";
import OpenAI from "openai";

const openai = new OpenAI();
const tool = await codemodeTool(createClient({ baseUrl: process.env.CODEMODE_URL, token: process.env.CODEMODE_TOKEN }));
const input = [{ role: "user", content: process.argv[2] ?? "How many files of each type are in the workspace?" }];

for (;;) {
  const response = await openai.responses.create({ model: "gpt-6.2-sol", tools: [tool], input });
  const calls = response.output.filter((item) => item.type === "function_call");
  if (calls.length === 0) {
    console.log(response.output_text);
    break;
  }
  input.push(...response.output);
  for (const call of calls) input.push(await tool.result(call));
}
