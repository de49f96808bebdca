import { isDeepStrictEqual } from "node:util";
import type { HookEvent } from "../../../shared/config.ts";
import type { JsonObject } from "../../../shared/json.ts";
import type { HookCall } from "../../types.ts";
import type { Outcome, Step } from "../step.ts";
import type { Reply } from "./reply.ts";
import type { Handler, Send } from "./sender.ts";

/** A call as a hook is told of it. In another dialect, one call may be told as several. */
export interface Telling {
  readonly tool: string;
  readonly input: JsonObject;
  readonly cwd?: string;
  /** Our arguments with the hook's `updatedInput` put in. Without it, the hook can only refuse or ask. */
  readonly rewrite?: (args: JsonObject, updated: JsonObject) => JsonObject;
  /** Our result as `tool_response`. */
  readonly respond?: (result: unknown) => unknown;
  /** Our result with the hook's `updatedToolOutput` put in. */
  readonly replace?: (result: unknown, updated: unknown) => unknown;
}

export interface ExternalHook {
  readonly name: string;
  readonly event: HookEvent;
  readonly handler: Handler;
  /** Tellings that are not for this hook are left out. */
  tell(call: HookCall): Telling[];
}

export function tellAsItIs({ tool, args }: HookCall): Telling[] {
  return [{ tool, input: args, rewrite: (_args, updated) => updated }];
}

/** A hook that speaks Claude Code's protocol, from a process or a URL. */
export function externalStep({ name, event, handler, tell }: ExternalHook, send: Send): Step {
  const ask = (call: HookCall, telling: Telling, more?: JsonObject): Promise<Reply> => {
    const input = {
      session_id: call.session,
      transcript_path: "",
      cwd: telling.cwd ?? call.cwd,
      permission_mode: "default",
      hook_event_name: event,
      tool_name: telling.tool,
      tool_input: telling.input,
      tool_use_id: call.id,
      run_id: call.runId,
    };
    return send(handler, { ...input, ...more }, call.signal);
  };

  async function before(call: HookCall): Promise<Outcome> {
    const outcome: Outcome = {};
    for (const telling of tell(call)) {
      const { deny, ask: question, updatedInput } = await ask(call, telling);
      if (deny !== undefined) return { deny };
      outcome.ask ??= question;
      if (!updatedInput || isDeepStrictEqual(updatedInput, telling.input)) continue;
      outcome.args = telling.rewrite?.(outcome.args ?? call.args, updatedInput) ?? outcome.args;
    }
    return outcome;
  }

  async function after(call: HookCall, given: unknown): Promise<Outcome> {
    let replacement: Outcome["replacement"];
    for (const telling of tell(call)) {
      const result = replacement ? replacement.result : given;
      const response = (telling.respond ? telling.respond(result) : result) ?? null;
      const { deny, updatedOutput } = await ask(call, telling, { tool_response: response });
      if (deny !== undefined) return { deny };
      if (updatedOutput === undefined || isDeepStrictEqual(updatedOutput, response)) continue;
      replacement = { result: telling.replace ? telling.replace(result, updatedOutput) : updatedOutput };
    }
    return { replacement };
  }

  async function failed(call: HookCall, error: Error & { code: string }): Promise<Outcome> {
    for (const telling of tell(call)) await ask(call, telling, { error: error.message, error_code: error.code });
    return {};
  }

  const methods = { PreToolUse: { before }, PostToolUse: { after }, PostToolUseFailure: { failed } };
  return { name, onFailure: handler.onFailure, ...methods[event] };
}
