import { createRuntime, defineTool, type Run } from "codemode-runtime";
import { z } from "zod";

const add = defineTool({
  name: "add",
  description: "Add two numbers",
  readOnly: true,
  input: z.object({ a: z.number().describe("The first term"), b: z.number() }),
  run({ a, b }) {
    // @ts-expect-error The arguments have the schema's types.
    a satisfies string;
    return a + b;
  },
});

const runtime = await createRuntime({ tools: [add] });
const run: Run = await runtime.run({ code: "return tools.add({ a: 1, b: 2 })" });
const wrong = await runtime.run({ code: "return tools.add({ a: 1, b: '2' })" });
const { declarations } = await runtime.tools();
await runtime.close();
console.log(JSON.stringify({ sum: run.value, error: wrong.error?.message, declarations }));
