// The built-in agent's shapes on the wire. Types only, so that the client and the console can share them.
import type { Answer, Image, Pending, RequestScope, RunEvent } from "./api.ts";

/** Starts a turn. `profile`, `tools` and `interactive` can only narrow the session's. */
export interface MessageRequest extends Omit<RequestScope, "session"> {
  content: string;
  images?: Image[];
  /** False answers at once, with the turn still running. */
  wait?: boolean;
}

export interface TurnResumeRequest {
  /** With none, it only carries on a turn that was interrupted, or waits for one that is running. */
  answers: Answer[];
  wait?: boolean;
}

/** As the provider counted them. `input_tokens` includes the two cache figures. */
export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
}

export type TurnStatus = "running" | "waiting" | "completed" | "failed";

/** The first three are the model's own, and complete the turn. The rest fail it, with an `error`. */
export type StopReason = "end_turn" | "max_tokens" | "refusal" | "max_steps" | "token_limit" | "cancelled" | "error";

export type TurnErrorCode =
  | "max_steps"
  | "token_limit"
  | "cancelled"
  | "interrupted"
  | "context_exceeded"
  | "model_not_configured"
  | "model_unauthorized"
  | "model_rate_limited"
  | "model_unavailable"
  | "model_rejected"
  | "stream_broken"
  | "turn_failed";

/** One message from the user, and all that the agent does about it. */
export interface Turn {
  id: string;
  session: string;
  status: TurnStatus;
  /** Of all its runs, subagents' included. */
  pending: Pending[];
  /** The last thing that the model said. */
  text: string;
  /** Null until it has ended. */
  stop_reason: StopReason | null;
  /** Replies of the model, not counting subagents'. */
  steps: number;
  /** Subagents and `web_fetch` prompts included. */
  usage: Usage;
  error?: { code: TurnErrorCode; message: string };
  created_at: string;
}

/** What the model was told about a tool call. */
export interface ToolResult {
  text: string;
  images: Image[];
  is_error: boolean;
}

export interface ToolCall {
  id: string;
  /** `codemode`, whose `args` are `{code, reuse?}`, or a tool called directly. */
  tool: string;
  args: unknown;
  /** Absent before it starts, and if it never could. */
  run_id?: string;
  /** Absent until it has ended. */
  result?: ToolResult;
}

/** `turn` is the id of the turn that it belongs to. */
export type Message = { turn: string; text: string } & (
  | { role: "user"; images: Image[] }
  | { role: "assistant"; tool_calls: ToolCall[] }
);

export interface Conversation {
  messages: Message[];
  /** The latest. */
  turn?: Turn;
}

/** A stream opens with `start` and closes with `end`, when the turn has ended or is waiting. */
export type TurnEvent =
  | { type: "start"; turn: Turn }
  /** A new reply of the model begins. */
  | { type: "step"; step: number }
  /** The next piece of the reply. */
  | { type: "text"; text: string }
  /** The reply is being asked for again: discard the text since `step`. */
  | { type: "retry"; reason: string }
  | { type: "tool_call"; id: string; tool: string; args: unknown }
  /** From the run of the tool call `id`, such as a program's calls and prints. Never the run's `end`. */
  | { type: "run"; id: string; run_id: string; event: RunEvent }
  | { type: "tool_result"; id: string; run_id?: string; result: ToolResult }
  | { type: "end"; turn: Turn };
