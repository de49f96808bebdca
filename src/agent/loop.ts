import type { Grants } from "../policy/types.ts";
import type { StopReason, TurnErrorCode } from "../shared/agent-api.ts";
import { messageOf, Refusal } from "../shared/errors.ts";
import { pendingOf } from "./answers.ts";
import { systemPrompt } from "./instructions.ts";
import { hasEnded, type Job, unlessAborted } from "./job.ts";
import { ModelError } from "./models/errors.ts";
import { tokensOf } from "./models/parts.ts";
import { overTokens } from "./spending.ts";
import { isAboutContent, takeStep } from "./step.ts";
import { abandonUses, advanceUses } from "./tool-uses.ts";
import { createToolbox } from "./toolbox.ts";

const GO_ON = "Send another message to go on.";

/** The grants that the turn began with, less whatever its token or its session has lost since. */
async function grantsNow({ core, session, transcript }: Job): Promise<Grants> {
  const { caller, grants, profile } = transcript.head.mandate;
  // A subagent's come from its parent's run, which has seen to this.
  if (grants.subagent) return grants;
  const token = core.config.tokens.find(({ name }) => name === caller.name);
  const today = await core.scope({ ...caller, profile: token?.profile ?? caller.profile }, { session: session.name });
  return {
    ...core.policy.intersect(core.policy.narrow(today.rules.grants, { profile }), grants),
    interactive: grants.interactive,
  };
}

async function equip(job: Job) {
  const { core, session, transcript } = job;
  const { mandate } = transcript.head;
  mandate.grants = await grantsNow(job);
  const catalog = await core.catalog(await core.scope(mandate.caller, {}, { grants: mandate.grants, session }));
  const profile = mandate.profile === undefined ? undefined : core.config.profiles[mandate.profile];
  const toolbox = createToolbox(catalog, core.config.codemode.enabled ? (profile?.codemode ?? "beside") : "off");
  const preamble = { system: systemPrompt(profile?.system, toolbox.offer, mandate.grants), tools: toolbox.definitions };
  return { toolbox, preamble };
}

async function finish(job: Job, stop: StopReason, error?: { code: TurnErrorCode; message: string }): Promise<void> {
  await abandonUses(job);
  const { head } = job.transcript;
  head.turn = { ...head.turn, status: error ? "failed" : "completed", pending: [], stop_reason: stop, error };
  await job.transcript.save();
}

/** Ends a turn that is unfinished, and its runs. */
export function failTurn(job: Job, code: TurnErrorCode, message: string): Promise<void> {
  const stop = code === "max_steps" || code === "token_limit" || code === "cancelled" ? code : "error";
  return finish(job, stop, { code, message });
}

/** What the provider refused would be refused again with every later message. */
function withdrawLastMessage({ transcript }: Job, { results }: { results: boolean }): void {
  const { messages, head } = transcript;
  const last = messages.at(-1);
  if (last?.role === "user") transcript.replace(messages.length - 1, { ...last, omitted: true });
  else if (results) head.window = { ...head.window, dropped: messages.length };
}

async function work(job: Job): Promise<void> {
  const { transcript } = job;
  const { turn, mandate } = transcript.head;
  job.cancelled.throwIfAborted();
  const { toolbox, preamble } = await unlessAborted(equip(job), AbortSignal.any([job.cancelled, job.leaving]));
  const { agentSteps, agentTokens } = mandate.grants.limits;
  Object.assign(turn, { status: "running", pending: [] });
  for (;;) {
    await transcript.save();
    if (!(await advanceUses(job, toolbox))) {
      Object.assign(turn, { status: "waiting", pending: pendingOf(transcript.head.open) });
      return transcript.save();
    }
    await transcript.save();
    job.cancelled.throwIfAborted();
    if (turn.steps >= agentSteps) {
      return failTurn(job, "max_steps", `The agent has taken its ${agentSteps} steps (limits.agentSteps). ${GO_ON}`);
    }
    if ((job.budget ? await job.budget.tokens() : tokensOf(turn.usage)) >= agentTokens) {
      return failTurn(job, "token_limit", `${overTokens(agentTokens)} ${GO_ON}`);
    }
    const stop = await takeStep(job, job.models(mandate.model), preamble);
    if (stop === "refusal") withdrawLastMessage(job, { results: true });
    if (stop === "pause" || transcript.head.open.length > 0) continue;
    return finish(job, stop === "refusal" || stop === "max_tokens" ? stop : "end_turn");
  }
}

/**
 * Takes the turn on from wherever it stands until it has ended or is waiting. It rejects only when this process cannot
 * go on with it (it is stopping, or the database is down), and then the turn can be taken on again.
 */
export async function advanceTurn(job: Job): Promise<void> {
  if (hasEnded(job.transcript.head.turn)) return;
  try {
    await work(job);
  } catch (error) {
    if (job.cancelled.aborted && !job.leaving.aborted) return failTurn(job, "cancelled", "The turn was cancelled.");
    if (job.leaving.aborted || (error instanceof Refusal && (error.status >= 500 || error.status === 410))) throw error;
    if (isAboutContent(error)) withdrawLastMessage(job, { results: false });
    if (error instanceof ModelError) return failTurn(job, error.code, error.message);
    job.core.log.error({ turn: job.transcript.head.turn.id, err: error }, "a turn failed");
    return failTurn(job, "turn_failed", messageOf(error));
  }
}
