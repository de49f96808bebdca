// Calls on one real path take turns, in the order in which they arrive, across all the runs of this process.
import { Gate } from "../../shared/gate.ts";
import { explained } from "./disk/errors.ts";
import type { Place } from "./disk/open.ts";

/** They bound the descriptors that are open, and the undo copies in memory. */
const GATES = { read: new Gate(64), write: new Gate(16) };

const lastTurn = new Map<string, Promise<void>>();

/** Runs `job` once earlier calls on its places are done. System errors come out as tool errors. */
export async function inTurn<Result>(
  kind: keyof typeof GATES,
  places: readonly Place[],
  signal: AbortSignal | undefined,
  job: () => Promise<Result>,
): Promise<Result> {
  const earlier = places.flatMap(({ real }) => lastTurn.get(real) ?? []);
  const turn = Promise.withResolvers<void>();
  for (const { real } of places) lastTurn.set(real, turn.promise);
  try {
    if (earlier.length > 0) await Promise.all(earlier);
    return await GATES[kind].run(() => {
      signal?.throwIfAborted();
      return job();
    });
  } catch (error) {
    throw explained(error, places.length > 2 ? "one of the files" : places.map(({ shown }) => shown).join(" or "));
  } finally {
    for (const { real } of places) if (lastTurn.get(real) === turn.promise) lastTurn.delete(real);
    turn.resolve();
  }
}
