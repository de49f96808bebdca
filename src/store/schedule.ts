import { messageOf } from "../shared/errors.ts";
import type { Log } from "../shared/log.ts";
import type { Chores } from "./database.ts";

/** Offers to do each chore at once, and then once an interval. The database picks one of the processes that offer. */
export class Schedule {
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #chores: Chores;
  readonly #log: Log;
  #stopped = false;

  constructor(chores: Chores, log: Log) {
    this.#chores = chores;
    this.#log = log;
  }

  add(name: string, intervalMs: number, chore: () => Promise<void>): void {
    let failing = false;
    const offerIn = (delay: number) => {
      if (!this.#stopped) this.#timers.set(name, setTimeout(offer, delay).unref());
    };
    const offer = async () => {
      try {
        await this.#chores.runIfDue(name, intervalMs, async () => (this.#stopped ? undefined : chore()));
        failing = false;
      } catch (error) {
        if (!failing && !this.#stopped) this.#log.warn({ chore: name, error: messageOf(error) }, "a chore failed");
        failing = true;
      }
      offerIn(intervalMs);
    };
    offerIn(0);
  }

  stop(): void {
    this.#stopped = true;
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }
}
