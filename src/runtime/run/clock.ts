import { performance } from "node:perf_hooks";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function startTimer(ms: number, callback: () => void): NodeJS.Timeout {
  return setTimeout(callback, Math.min(Math.max(Math.ceil(ms), 1), LONGEST_TIMER_MS));
}

/** A run's own time, which stands still while it is queued or waiting, and the deadline on it. */
export class RunClock {
  readonly #timeoutMs: number;
  readonly #onDeadline: () => void;
  #before: number;
  #since: number | undefined;
  #deadline: NodeJS.Timeout | undefined;

  constructor(elapsed: number, timeoutMs: number, onDeadline: () => void) {
    this.#before = elapsed;
    this.#timeoutMs = timeoutMs;
    this.#onDeadline = onDeadline;
  }

  get elapsed(): number {
    const running = this.#since === undefined ? 0 : performance.now() - this.#since;
    return Math.round((this.#before + running) * 100) / 100;
  }

  start(): void {
    if (this.#since !== undefined) return;
    this.#since = performance.now();
    this.#deadline = startTimer(this.#timeoutMs - this.#before, this.#onDeadline);
  }

  stop(): void {
    this.#before = this.elapsed;
    this.#since = undefined;
    clearTimeout(this.#deadline);
  }
}
