import { LOCAL_CALLER } from "../runtime/types.ts";
import type { Conversation, MessageRequest, Turn, TurnEvent, TurnResumeRequest } from "../shared/agent-api.ts";
import type { Turns } from "./turns.ts";

export interface AgentOptions {
  /** Cancels the turn, if it aborts before the reply. */
  signal?: AbortSignal;
  /** Gets each event, from `start` to `end`. */
  onEvent?(event: TurnEvent): void;
}

/**
 * The built-in agent, which needs `models`. A request that is refused rejects with a `Refusal`; a turn that fails
 * resolves, with `error` set.
 *
 * @example
 * const runtime = await createRuntime({ models: { main: { provider: "anthropic", name: "claude-sonnet-5-6" } } });
 * const turn = await runtime.agent.send("demo", { content: "Which exports are unused?" });
 * console.log(turn.text);
 */
export interface RuntimeAgent {
  /** Adds a message to the session's conversation. Resolves when the turn has ended or is waiting. */
  send(session: string, request: MessageRequest, options?: AgentOptions): Promise<Turn>;
  /** Answers some or all of a waiting turn's `pending`, and resolves as `send` does. */
  resume(session: string, id: string, request: TurnResumeRequest, options?: AgentOptions): Promise<Turn>;
  /** Resolves once the turn has ended. */
  cancel(session: string, id: string): Promise<Turn>;
  get(session: string, id: string): Promise<Turn>;
  conversation(session: string): Promise<Conversation>;
}

export function agentFacade(turns: Turns): RuntimeAgent {
  return {
    send: (session, request, { signal, onEvent } = {}) =>
      turns.send(LOCAL_CALLER, session, request, { signal, onEvent }),
    resume: (session, id, request, { signal, onEvent } = {}) =>
      turns.resume(LOCAL_CALLER, session, id, request, { signal, onEvent }),
    cancel: (session, id) => turns.cancel(LOCAL_CALLER, session, id),
    get: (session, id) => turns.get(LOCAL_CALLER, session, id),
    conversation: (session) => turns.conversation(LOCAL_CALLER, session),
  };
}
