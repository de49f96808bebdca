import type { RunError } from "../../shared/api.ts";
import { formatBytes, type Limits } from "../../shared/limits.ts";
import type { Lock, RunWrite, Store } from "../../store/types.ts";
import { isOverBytes } from "../call/values.ts";
import { fingerprint } from "../record/ledger.ts";

export function turnName(sessionKey: string): string {
  return `store\n${sessionKey}`;
}

export function storeFullMessage({ storeSessionBytes }: Limits): string {
  return `The session's store would pass its limit of ${formatBytes(storeSessionBytes)} (limits.storeSessionBytes). Delete keys that are no longer needed, with store(key, undefined).`;
}

export function oversizedValue(
  values: ReadonlyMap<string, string | undefined>,
  { storeValueBytes }: Limits,
): string | undefined {
  for (const [key, json] of values) {
    if (json === undefined || !isOverBytes(json, storeValueBytes)) continue;
    return `The value of ${JSON.stringify(key.slice(0, 100))} is over the limit of ${formatBytes(storeValueBytes)} (limits.storeValueBytes). Split it across keys.`;
  }
  return undefined;
}

/** A run's turn at its session's store. While it holds the turn nobody else writes, so no update is lost. */
export class SessionTurn {
  readonly #store: Store;
  readonly #session: string;
  #lock: Lock | undefined;
  #taking: { done: Promise<void>; controller: AbortController } | undefined;

  constructor(store: Store, sessionKey: string) {
    this.#store = store;
    this.#session = sessionKey;
  }

  take(): Promise<void> {
    if (!this.#taking) {
      const controller = new AbortController();
      const done = this.#store.locks.acquire(turnName(this.#session), controller.signal).then((lock) => {
        if (controller.signal.aborted) void lock.release();
        else this.#lock = lock;
        controller.signal.throwIfAborted();
      });
      this.#taking = { done, controller };
      done.catch(() => {
        if (this.#taking?.done === done) this.#taking = undefined;
      });
    }
    return this.#taking.done;
  }

  async load(key: string): Promise<string> {
    await this.take();
    return (await this.#store.sessions.value(this.#session, key)) ?? "";
  }

  /** Takes the turn again after a wait or a restart. Fails if a value that the program had read has changed. */
  async retake(reads: ReadonlyMap<string, string>): Promise<RunError | undefined> {
    await this.take();
    for (const [key, read] of reads) {
      if (fingerprint(await this.load(key)) === read) continue;
      return {
        code: "store_conflict",
        message: `Another run changed the stored value ${JSON.stringify(key.slice(0, 100))} while this one waited`,
      };
    }
    return undefined;
  }

  /** Undefined if the turn is not held. */
  commitOf(values: ReadonlyMap<string, string | undefined>, limits: Limits): RunWrite["commit"] {
    return this.#lock && { session: this.#session, values, lock: this.#lock, maxBytes: limits.storeSessionBytes };
  }

  giveUp(): void {
    this.#taking?.controller.abort();
    this.#taking = undefined;
    void this.#lock?.release();
    this.#lock = undefined;
  }
}
