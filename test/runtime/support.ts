import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { defineTool, ToolError } from "../../src/index.ts";

/** A tool with a side effect: `sent` lists what it has done. It takes `ms`, and fails if told to. */
export function mailer() {
  const sent = [];
  const send = defineTool({
    name: "send",
    description: "Sends a message",
    input: z.object({ to: z.string(), ms: z.number().optional(), fail: z.boolean().optional() }),
    async run({ to, ms, fail }, context) {
      if (fail) throw new ToolError("http_error", "The mail server said no");
      sent.push(to);
      if (ms) await sleep(ms, undefined, { signal: context.signal });
      return { to, number: sent.length };
    },
  });
  return { send, sent };
}

export const lookup = { name: "lookup", description: "Looks a thing up", input_schema: { type: "object" } };

/** Answers every pending call of a waiting run. */
export function answerAll(runtime, run, answer = ({ args }) => ({ result: args })) {
  return runtime.resume(run.id, { answers: run.pending.map((pending) => ({ id: pending.id, ...answer(pending) })) });
}
