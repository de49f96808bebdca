import { z } from "zod";
import { Refusal } from "../shared/errors.ts";
import { TOOL_NAME } from "../tools/define.ts";
import { describeIssues } from "../tools/schema.ts";

export const sessionName = z
  .string()
  .min(1)
  .max(200)
  .refine((name) => name.isWellFormed() && !/\p{Cc}/u.test(name), "must have no control characters");

const toolNames = z.array(z.string().max(256)).max(10_000);

const scope = {
  session: sessionName.optional().describe("Created on first use. Without it, the session is thrown away."),
  profile: z.string().optional().describe("A profile from the config. It can only narrow the token's grants."),
  tools: toolNames.optional().describe("Only these tools, of those granted."),
  interactive: z.boolean().optional().describe("Someone will answer approvals and questions."),
};

export const requestScope = z.object(scope);

const clientTool = z.strictObject({
  name: z.string().regex(TOOL_NAME, 'must be up to 128 letters, digits, "_" or "-"'),
  description: z.string(),
  input_schema: z.record(z.string(), z.unknown()),
  read_only: z.boolean().optional(),
});

const wait = z.boolean().optional().describe("False answers at once, before the run ends or waits.");

export const runRequest = z.strictObject({
  code: z.string().describe("The body of an async function."),
  ...scope,
  options: z
    .strictObject({ max_output_tokens: z.int().positive().optional(), timeout_ms: z.int().positive().optional() })
    .optional(),
  language: z.enum(["js", "ts"]).optional(),
  client_tools: z.array(clientTool).max(2000).optional().describe("Tools that the caller executes."),
  reuse: z.string().max(200).optional().describe("An earlier run, whose results stand in for matching calls."),
  wait,
});

export const callRequest = z.strictObject({ tool: z.string().max(256), args: z.unknown().optional(), ...scope });

const answer = z
  .strictObject({
    id: z.string().max(500),
    approve: z.boolean().optional(),
    reason: z.string().max(10_000).optional().describe("Why it was refused; the program sees this."),
    result: z.unknown().optional(),
    error: z.union([z.string(), z.object({ code: z.string().optional(), message: z.string() })]).optional(),
  })
  .refine(
    ({ approve, result, error }) => [approve, result, error].filter((part) => part !== undefined).length === 1,
    "must have exactly one of approve, result and error (use null for an empty result)",
  );

export const resumeRequest = z.strictObject({ answers: z.array(answer).min(1), wait });

export const sessionSettings = z.strictObject({
  cwd: z.string().optional().describe("A folder in the workspace, where relative paths start."),
  sandbox: z.boolean().optional().describe("Confine files and commands to cwd. True by default when cwd is set."),
  profile: scope.profile,
  tools: scope.tools,
  interactive: scope.interactive,
});

export function parseRequest<Value>(schema: z.ZodType<Value>, request: unknown, whole = "the request"): Value {
  const parsed = schema.safeParse(request);
  if (parsed.success) return parsed.data;
  const { issues } = schema.safeParse(request, { reportInput: true }).error ?? parsed.error;
  throw new Refusal(400, "invalid_request", `${describeIssues(issues, whole).slice(0, 5).join("; ").slice(0, 2000)}.`);
}
