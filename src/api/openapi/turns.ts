import { z } from "zod";
import { messageRequest, turnResumeRequest } from "../../agent/requests.ts";
import type * as Api from "../../shared/agent-api.ts";
import { sessionQuery as query } from "../queries.ts";
import { operation } from "./operation.ts";
import { image, pending, runEvent } from "./run-shapes.ts";
import { count, shape, text } from "./shape.ts";

const errorCode = z.enum([
  "max_steps",
  "token_limit",
  "cancelled",
  "interrupted",
  "context_exceeded",
  "model_not_configured",
  "model_unauthorized",
  "model_rate_limited",
  "model_unavailable",
  "model_rejected",
  "stream_broken",
  "turn_failed",
]);

const turn = shape<Api.Turn>()(
  "Turn",
  z.object({
    id: text,
    session: text,
    status: z.enum(["running", "waiting", "completed", "failed"]),
    pending: z.array(pending),
    text: text.describe("The last thing that the model said."),
    stop_reason: z
      .enum(["end_turn", "max_tokens", "refusal", "max_steps", "token_limit", "cancelled", "error"])
      .nullable(),
    steps: count,
    usage: z.object({ input_tokens: count, output_tokens: count, cache_read_tokens: count, cache_write_tokens: count }),
    error: z.object({ code: errorCode, message: text }).optional(),
    created_at: text,
  }),
);

const images = z.array(image);
const result = shape<Api.ToolResult>()("ToolResult", z.object({ text, images, is_error: z.boolean() }));
const call = { id: text, tool: text, args: z.unknown() };

const conversation = shape<Api.Conversation>()(
  "Conversation",
  z.object({
    messages: z.array(
      z.union([
        z.object({ turn: text, role: z.literal("user"), text, images }),
        z.object({
          turn: text,
          role: z.literal("assistant"),
          text,
          tool_calls: z.array(z.object({ ...call, run_id: text.optional(), result: result.optional() })),
        }),
      ]),
    ),
    turn: turn.optional(),
  }),
);

const turnEvent = shape<Api.TurnEvent>()(
  "TurnEvent",
  z.union([
    z.object({ type: z.literal("start"), turn }),
    z.object({ type: z.literal("step"), step: count }),
    z.object({ type: z.literal("text"), text }),
    z.object({ type: z.literal("retry"), reason: text }),
    z.object({ type: z.literal("tool_call"), ...call }),
    z.object({ type: z.literal("run"), id: text, run_id: text, event: runEvent }),
    z.object({ type: z.literal("tool_result"), id: text, run_id: text.optional(), result }),
    z.object({ type: z.literal("end"), turn }),
  ]),
);

const headers = z.object({
  "Idempotency-Key": text.optional().describe("Hanging up does not cancel, and a message sent again gets its turn."),
});

const replies: Parameters<typeof operation>[3]["replies"] = {
  200: [
    "The turn has ended, however it did, or is waiting. With `Accept: text/event-stream`, its events up to then.",
    { "application/json": turn, "text/event-stream": turnEvent },
  ],
  202: ["The turn is on record, and goes on.", turn],
};

export const turnOperations = [
  operation("sendMessage", "post /v1/sessions/{id}/messages", "Start a turn of the agent", {
    query,
    headers,
    body: messageRequest,
    replies,
  }),
  operation("getConversation", "get /v1/sessions/{id}/messages", "Read the conversation", {
    query,
    replies: { 200: ["Every message, and the latest turn.", conversation] },
  }),
  operation("getTurn", "get /v1/sessions/{id}/messages/{turn}", "Read a turn", {
    query,
    replies: { 200: ["The turn.", turn] },
  }),
  operation("resumeTurn", "post /v1/sessions/{id}/messages/{turn}/resume", "Answer what a turn waits for", {
    query,
    headers,
    body: turnResumeRequest,
    replies,
  }),
  operation("cancelTurn", "post /v1/sessions/{id}/messages/{turn}/cancel", "Cancel a turn", {
    query,
    replies: { 200: ["The ended turn.", turn] },
  }),
];
