// A process that sleeps on its pipe wakes slowly and with cold caches, which costs more than a whole small call. So
// while one run is making quick calls and a core is free, both ends look for the next frame briefly before they sleep.

const POLL_MS = 1;
const MOST_SKIPPED = 64;

/** 0 if the pipe is not ready by `until`, or is closed: the ordinary way of reading then reports it. */
export function attempt(transfer: () => number, until = 0): number {
  // Most of an error's cost is its stack.
  const { stackTraceLimit } = Error;
  Reflect.set(Error, "stackTraceLimit", 0);
  let count: number | undefined;
  do {
    try {
      count = transfer();
    } catch {
      // Not ready.
    }
  } while (count === undefined && performance.now() < until);
  Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  return count ?? 0;
}

/** Polls less and less often while polling finds nothing. */
export class Poller {
  readonly #read: () => number;
  #backoff = 0;
  #toSkip = 0;

  /** `read` must not block. */
  constructor(read: () => number) {
    this.#read = read;
  }

  /** The number of bytes read; 0 if none came in time. */
  poll(): number {
    if (this.#toSkip > 0) {
      this.#toSkip--;
      return 0;
    }
    const count = attempt(this.#read, performance.now() + POLL_MS);
    this.#toSkip = count > 0 ? 0 : this.#backoff;
    this.#backoff = count > 0 ? 0 : Math.min(2 * this.#backoff + 1, MOST_SKIPPED);
    return count;
  }
}
