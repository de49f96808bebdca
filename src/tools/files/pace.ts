import { setImmediate } from "node:timers/promises";

const SLICE_MS = 10;

/** Lets a long computation share the event loop, and stop when cancelled: `if (pacer.due) await pacer.rest()`. */
export class Pacer {
  readonly #signal: AbortSignal;
  #since = performance.now();

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  get due(): boolean {
    return performance.now() - this.#since > SLICE_MS;
  }

  async rest(): Promise<void> {
    await setImmediate();
    this.#signal.throwIfAborted();
    this.#since = performance.now();
  }
}
