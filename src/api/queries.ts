// Query strings, as the routes parse them and the OpenAPI document describes them.
import type { Context } from "hono";
import { z } from "zod";
import { parseRequest } from "../runtime/requests.ts";

const text = z.string().optional();
const flag = z
  .string()
  .transform((value) => value || "true")
  .pipe(z.stringbool())
  .meta({ type: "boolean" })
  .optional();
const count = (least: number) =>
  z.coerce.number().int().min(least).meta({ type: "integer", minimum: least }).optional();
const names = z
  .string()
  .transform((list) => list.split(",").flatMap((name) => name.trim() || []))
  .optional()
  .describe("Tool names, split by commas.");
const json = z
  .string()
  .transform((value, context): unknown => {
    try {
      return JSON.parse(value);
    } catch {
      context.addIssue("must be JSON");
      return z.NEVER;
    }
  })
  .optional()
  .describe("The field of the same name, as JSON.");

const page = { cursor: text.describe("The `next_cursor` of the page before."), limit: count(1) };
const owner = { caller: text.describe("For an operator: the token whose session is meant.") };
const scope = { session: text, profile: text, tools: names, interactive: flag };

export const RUN_STATUSES = ["queued", "running", "waiting", "completed", "failed"] as const;

export const startQuery = z.strictObject({
  ...scope,
  language: z.enum(["js", "ts"]).optional(),
  reuse: text,
  wait: flag,
  timeout_ms: count(1),
  max_output_tokens: count(1),
  options: json,
  client_tools: json,
});

export const runsQuery = z.strictObject({
  session: text,
  status: z.enum(RUN_STATUSES).optional(),
  kind: z.enum(["program", "call", "all"]).optional().describe("`program` by default; `call` lists direct calls."),
  ...owner,
  ...page,
});

export const runQuery = z.strictObject({ wait: flag.describe("Answer only once the run has ended or is waiting.") });

export const callsQuery = z.strictObject({
  ...page,
  value_chars: count(0).describe("Cut arguments and results to this many characters of JSON."),
});

export const eventsQuery = z.strictObject({ after: count(0).describe("As Last-Event-ID, which overrides it.") });

export const toolsQuery = z.strictObject({
  ...scope,
  ...owner,
  format: z.enum(["anthropic", "openai"]).optional().describe("The shape of `codemode`."),
});

export const mcpQuery = z.object({ session: text, profile: text, tools: names });

export const sessionsQuery = z.strictObject(page);

export const sessionQuery = z.strictObject(owner);

export const storeQuery = z.strictObject({
  ...owner,
  key: text.describe('Means one value, as the path does. For keys that no path can hold: "", "." and "..".'),
});

/** A repeated parameter is joined by commas if it is a list; otherwise the last one counts. */
export function readQuery<Value>(c: Context, schema: z.ZodType<Value>): Value {
  const fields = Object.entries(c.req.queries()).map(([name, all = []]) => [
    name,
    name === "tools" ? all.join() : all.at(-1),
  ]);
  return parseRequest(schema, Object.fromEntries(fields), "the query");
}
