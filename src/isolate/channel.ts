import { readSync, writeSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { attempt, Poller } from "./polling.ts";

/** Anything longer may not fit the pipe at once, and gains nothing by going around the stream. */
const DIRECT_CHARS = 4096;
/** Polling holds the event loop, so it lets a round of it pass at least this often. */
const HOLD_MS = 2;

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
  readonly #poller = new Poller();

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
    process.nextTick(this.#poll);
  }

  readonly #poll = (): void => {
    const began = performance.now();
    if (this.#holdingSince === undefined) {
      this.#holdingSince = began;
      setImmediate(this.#letGo);
    }
    const descriptor = descriptorOf(this.#output);
    if (began - this.#holdingSince > HOLD_MS || descriptor < 0 || this.#output.readableLength > 0) return;
    const count = this.#poller.poll(() => readSync(descriptor, polled, 0, polled.length, null));
    if (count > 0) this.#onData(Buffer.from(polled.subarray(0, count)));
  };

  readonly #letGo = (): void => {
    this.#holdingSince = undefined;
  };
}
