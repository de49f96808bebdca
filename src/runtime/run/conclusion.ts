import type { Run, RunError } from "../../shared/api.ts";
import { faults } from "../program/faults.ts";
import { type Reply, toState } from "../record/state.ts";
import { endSession, type Services } from "../services.ts";
import type { BodyHost, Ending } from "./body.ts";
import { openCallWarnings } from "./output.ts";
import { replyFor } from "./reply.ts";
import { oversizedValue, storeFullMessage } from "./turn.ts";

const CLOSE_CALLS = { graceful: { graceMs: 2000, abortMs: 0 }, forced: { graceMs: 0, abortMs: 250 } };

/**
 * Closes a run's calls, and records how it ended together with its stored values. Resolves to its last reply, or to
 * nothing if it could not be recorded.
 */
export async function conclude(run: BodyHost, ending: Ending, services: Services): Promise<Run | undefined> {
  const { calls, record, turn } = run;
  const { limits } = run.rules.grants;
  const open = await calls.close(ending.graceful ? CLOSE_CALLS.graceful : CLOSE_CALLS.forced);
  const warnings = [...(ending.warnings ?? []), ...openCallWarnings(open, !ending.error)];
  if (!run.spec.session) await endSession(services, run.id);
  const replyWith = (error: RunError | undefined): Reply =>
    replyFor(run, error ? "failed" : "completed", [], { ...ending, warnings, error });

  const stored = turn && ending.stored?.size ? ending.stored : undefined;
  const commit = stored && turn?.commitOf(stored, limits);
  const oversized = stored && oversizedValue(stored, limits);
  let reply = replyWith(
    ending.error ??
      (oversized ? { code: "too_large", message: oversized } : stored && !commit ? faults.turnLost() : undefined),
  );
  let outcome = await record.finish({ state: toState(reply), commit: reply.run.error ? undefined : commit });
  if (outcome === "store_full" || outcome === "lock_lost") {
    reply = replyWith(
      outcome === "lock_lost" ? faults.turnLost() : { code: "too_large", message: storeFullMessage(limits) },
    );
    outcome = await record.finish({ state: toState(reply) });
  }
  return outcome === "written" ? reply.run : undefined;
}
