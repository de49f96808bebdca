import { z } from "zod";
import type * as Api from "../../shared/api.ts";
import { RUN_ERROR_CODES, TOOL_ERROR_CODES } from "../../shared/errors.ts";
import { RUN_STATUSES } from "../queries.ts";
import { anyObject, count, nextCursor, shape, text, texts } from "./shape.ts";

const status = z.enum(RUN_STATUSES);
const callStatus = z.enum(["running", "waiting", "ok", "error", "denied", "cancelled", "reused"]);

export const image = shape<Api.Image>()(
  "Image",
  z.object({ type: z.literal("image"), mimeType: text, data: text.describe("Base64.") }),
);

export const pending = shape<Api.Pending>()(
  "Pending",
  z.object({
    id: text,
    kind: z.enum(["approval", "question", "client_tool"]),
    tool: text,
    args: z.unknown(),
    reason: text.optional(),
  }),
);

const runError = shape<Api.RunError>()(
  "RunError",
  z.object({
    code: z.enum(RUN_ERROR_CODES),
    message: text,
    line: count.optional(),
    column: count.optional(),
    hint: text.optional(),
    tool: text.optional().describe("The tool whose error went uncaught."),
    details: anyObject.optional(),
  }),
);

const summary = shape<Api.RunSummary>()(
  "RunSummary",
  z.object({
    id: text,
    kind: z.enum(["program", "call"]),
    session: text,
    caller: text.describe("The name of the token that started it."),
    status,
    created_at: z.iso.datetime(),
    title: text.describe("The start of the program, or the tool of a direct call."),
    pending: z.array(pending),
    error: runError.optional(),
    stats: z.object({ duration_ms: z.number(), tool_calls: count, tool_result_bytes: count, output_tokens: count }),
    subagent: z.boolean().optional().describe("A subagent started it, and its parent shows what it waits for."),
    undone: z.boolean().optional(),
  }),
);

export const run = shape<Api.Run>()(
  "Run",
  z.object({
    ...summary.shape,
    output: text.describe("All that a model needs: prints, the returned value, warnings and the error."),
    value: z.unknown().optional().describe("The returned value, whole."),
    images: z.array(image),
    truncated: z.boolean(),
    warnings: texts,
  }),
);

export const runPage = shape<Api.RunPage>()("RunPage", z.object({ runs: z.array(summary), next_cursor: nextCursor }));

const callError = shape<Api.CallError>()(
  "CallError",
  z.object({ code: z.enum(TOOL_ERROR_CODES), message: text, details: anyObject.optional() }),
);

const decision = shape<Api.Decision>()(
  "Decision",
  z.object({
    by: z.enum(["hook", "permission", "approval"]),
    decision: z.enum(["allow", "deny", "ask", "rewrite", "failed"]),
    name: text.optional(),
    phase: z.enum(["before", "after"]).optional(),
    reason: text.optional(),
  }),
);

const call = shape<Api.CallRecord>()(
  "Call",
  z.object({
    id: count,
    tool: text,
    args: z.unknown().describe("As executed, after any hook's rewrite."),
    original_args: z.unknown().optional(),
    status: callStatus,
    result: z.unknown().optional(),
    error: callError.optional(),
    started_ms: z.number().describe("From the start of the run."),
    duration_ms: z.number(),
    result_bytes: count,
    decisions: z.array(decision),
    cut: z
      .array(z.enum(["args", "result"]))
      .optional()
      .describe("The fields that `value_chars` cut."),
  }),
);

export const callPage = shape<Api.CallPage>()("CallPage", z.object({ calls: z.array(call), next_cursor: nextCursor }));

const event = <const Type extends string, Fields extends z.ZodRawShape>(type: Type, fields: Fields) =>
  z.object({ id: count, type: z.literal(type), ...fields });

export const runEvent = shape<Api.RunEvent>()(
  "RunEvent",
  z.union([
    event("status", { status, pending: z.array(pending) }),
    event("output", { text }),
    event("image", { image }),
    event("call", { call: count, tool: text, started_ms: z.number() }),
    event("result", { call: count, status: callStatus, duration_ms: z.number(), error: callError.optional() }),
    event("end", { run }),
  ]),
);

export const undoResult = shape<Api.UndoResult>()(
  "UndoResult",
  z.object({ restored: texts, not_undone: z.array(z.object({ id: count, tool: text })) }),
);
