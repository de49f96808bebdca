import type { Run } from "../../shared/api.ts";

/** The callers that wait for a run's next reply. */
export class Replies {
  /** The last reply, while it still holds. */
  current: Run | undefined;
  #waiters: PromiseWithResolvers<Run | undefined> | undefined;

  next(): Promise<Run | undefined> {
    this.#waiters ??= Promise.withResolvers();
    return this.#waiters.promise;
  }

  give(reply: Run | undefined): void {
    this.current = reply;
    this.#waiters?.resolve(reply);
    this.#waiters = undefined;
  }

  refuse(cause: unknown): void {
    this.#waiters?.reject(cause);
    this.#waiters = undefined;
  }
}
