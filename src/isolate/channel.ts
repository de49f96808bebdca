import { readSync, writeSync } from "node:fs";
import type { Readable, Writable } from "node:stream";

/** Anything longer may not fit the pipe at once, and gains nothing by going around the stream. */
const DIRECT_CHARS = 4096;
/** How long to look for a reply before sleeping. Waking a process takes about as long as a whole small call. */
const POLL_MS = 0.15;
/** Polling holds the event loop, so it lets a round of it pass at least this often. */
const HOLD_MS = 1;
const MOST_SKIPPED = 64;

const polled = Buffer.allocUnsafeSlow(16 * 1024);

/** Node has no public way to a pipe's descriptor. Without it, everything goes through the streams. */
function descriptorOf(stream: Readable | Writable): number {
  return (stream as { _handle?: { fd?: number } | null })._handle?.fd ?? -1;
}

/** The host's end of a runner's pipes. Small frames go around Node's streams, which cost more than the pipe does. */
export class Channel {
  readonly #input: Writable;
  readonly #output: Readable;
  readonly #onData: (chunk: Buffer) => void;
  #holdingSince: number | undefined;
  /** After a poll that found nothing, twice as many as last time are skipped. */
  #backoff = 0;
  #toSkip = 0;

  constructor(input: Writable, output: Readable, onData: (chunk: Buffer) => void) {
    this.#input = input;
    this.#output = output;
    this.#onData = onData;
    output.on("data", onData);
  }

  write(text: string, flushed?: () => void): void {
    const input = this.#input;
    const direct = !flushed && text.length <= DIRECT_CHARS && input.writableLength === 0;
    const written = direct ? attempt(() => writeSync(descriptorOf(input), text)) : 0;
    if (written === 0) input.write(text, flushed);
    else if (written < Buffer.byteLength(text)) input.write(Buffer.from(text).subarray(written));
  }

  /** Spends a spare core on getting the next reply sooner. */
  expectReply(): void {
    if (this.#toSkip > 0) this.#toSkip--;
    else process.nextTick(this.#poll);
  }

  readonly #poll = (): void => {
    const began = performance.now();
    if (this.#holdingSince === undefined) {
      this.#holdingSince = began;
      setImmediate(this.#letGo);
    }
    const descriptor = descriptorOf(this.#output);
    if (began - this.#holdingSince > HOLD_MS || descriptor < 0 || this.#output.readableLength > 0) return;
    const read = () => readSync(descriptor, polled, 0, polled.length, null);
    do {
      const count = attempt(read);
      if (count > 0) {
        this.#backoff = 0;
        this.#onData(Buffer.from(polled.subarray(0, count)));
        return;
      }
    } while (performance.now() - began < POLL_MS);
    this.#backoff = Math.min(2 * this.#backoff + 1, MOST_SKIPPED);
    this.#toSkip = this.#backoff;
  };

  readonly #letGo = (): void => {
    this.#holdingSince = undefined;
  };
}

/** 0 if the pipe is not ready, or is closed: the stream then reports it. Most of an error's cost is its stack. */
function attempt(transfer: () => number): number {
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
