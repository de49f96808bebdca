// A process that sleeps on its pipe wakes slowly and with cold caches, which costs more than a whole small call. So
// while one run is making quick calls and a core is free, both ends look for the next frame briefly before they sleep.

const POLL_MS = 0.25;
const MOST_SKIPPED = 32;

/** 0 if the pipe is not ready, or is closed: the ordinary way of reading then reports it. */
export function attempt(transfer: () => number): number {
  // Most of an error's cost is its stack.
  const { stackTraceLimit } = Error;
  Reflect.set(Error, "stackTraceLimit", 0);
  try {
    return transfer();
  } catch {
    return 0;
  } finally {
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
}

/** Polls less and less often while polling finds nothing. */
export class Poller {
  #backoff = 0;
  #toSkip = 0;

  /** The number of bytes read; 0 if none came in time. `read` must not block. */
  poll(read: () => number): number {
    if (this.#toSkip > 0) {
      this.#toSkip--;
      return 0;
    }
    const until = performance.now() + POLL_MS;
    let count = 0;
    while (count === 0 && performance.now() < until) count = attempt(read);
    this.#toSkip = count > 0 ? 0 : this.#backoff;
    this.#backoff = count > 0 ? 0 : Math.min(2 * this.#backoff + 1, MOST_SKIPPED);
    return count;
  }
}
