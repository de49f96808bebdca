import type { HookEvent } from "../../shared/config.ts";
import type { ToolError } from "../../shared/errors.ts";
import type { JsonObject } from "../../shared/json.ts";
import type { HookCall, ToolIdentity } from "../types.ts";

export type Awaitable<T> = T | Promise<T>;

export const DEFAULT_TIMEOUT_SECONDS = 60;

export const HOOK_EVENTS: readonly HookEvent[] = ["PreToolUse", "PostToolUse", "PostToolUseFailure"];

/** What a hook said, whatever its kind. */
export interface Outcome {
  deny?: string | undefined;
  ask?: string | undefined;
  args?: JsonObject | undefined;
  /** Boxed, since a hook may replace a result with undefined. */
  replacement?: { result: unknown } | undefined;
}

/** One hook as the chain runs it. A method that throws has failed. */
export interface Step {
  readonly name: string;
  readonly onFailure: "allow" | "deny" | undefined;
  before?: ((call: HookCall) => Awaitable<Outcome>) | undefined;
  after?: ((call: HookCall, result: unknown) => Awaitable<Outcome>) | undefined;
  failed?: ((call: HookCall, error: ToolError) => Awaitable<Outcome>) | undefined;
}

/** The hook's step for a tool, if it matches that tool. */
export type StepSource = (tool: ToolIdentity) => Step | undefined;

/** A call with other arguments. It leaves `signal` unread, since making one has a cost and few hooks want it. */
export class CallWithArgs implements HookCall {
  readonly id: string;
  readonly tool: string;
  readonly args: JsonObject;
  readonly runId: string;
  readonly session: string;
  readonly cwd: string;
  readonly #call: HookCall;

  constructor(call: HookCall, args: JsonObject) {
    this.id = call.id;
    this.tool = call.tool;
    this.args = args;
    this.runId = call.runId;
    this.session = call.session;
    this.cwd = call.cwd;
    this.#call = call;
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }
}
