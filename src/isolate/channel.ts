import { readSync, writeSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { attempt, Poller } from "./polling.ts";

/** Anything longer may not fit the pipe at once, so it is encoded before it is tried. */
const SHORT_CHARS = 16 * 1024;
/** Polling holds the event loop, so it lets a round of it pass at least this often. */
const HOLD_MS = 2;

const polled = Buffer.allocUnsafeSlow(16 * 1024);

/** Node has no public way to a pipe's descriptor. Without it, everything goes through the streams. */
function descriptorOf(stream: Readable | Writable): number {
  return (stream as { _handle?: { fd?: number } | null })._handle?.fd ?? -1;
}

/** `chunk` is valid only during the call, and only up to `length`. */
type DataListener = (chunk: Buffer, length: number) => void;

/** The host's end of a runner's pipes. Frames go around Node's streams, which cost more than the pipe does. */
export class Channel {
  readonly #input: Writable;
  readonly #output: Readable;
  readonly #onData: DataListener;
  readonly #poller = new Poller(() => readSync(descriptorOf(this.#output), polled, 0, polled.length, null));
  /**
   * What the pipe had no room for, until the next tick. A stream that has met a full pipe writes nothing more until the
   * event loop turns, which would starve the runner while a long result is serialised.
   */
  #backlog: Buffer[] = [];
  #isExpecting = false;
  #holdingSince: number | undefined;

  constructor(input: Writable, output: Readable, onData: DataListener) {
    this.#input = input;
    this.#output = output;
    this.#onData = onData;
    output.on("data", (chunk: Buffer) => this.#receive(chunk, chunk.length));
  }

  write(text: string, flushed?: () => void): void {
    if (flushed || this.#input.writableLength > 0) {
      this.#handToStream();
      this.#input.write(text, flushed);
      return;
    }
    const descriptor = descriptorOf(this.#input);
    const backlog = this.#backlog;
    const written = backlog.length === 0 && text.length <= SHORT_CHARS ? attempt(() => writeSync(descriptor, text)) : 0;
    if (written > 0 && written === Buffer.byteLength(text)) return;
    if (backlog.push(Buffer.from(text).subarray(written)) === 1) process.nextTick(this.#handToStream);
    for (let first = backlog[0]; first; first = backlog[0]) {
      const count = attempt(() => writeSync(descriptor, first));
      if (count < first.length) {
        backlog[0] = first.subarray(count);
        return;
      }
      backlog.shift();
    }
  }

  /** Spends a spare core on getting the next reply sooner. */
  expectReply(): void {
    this.#isExpecting = true;
    process.nextTick(this.#poll);
  }

  readonly #handToStream = (): void => {
    for (const bytes of this.#backlog.splice(0)) this.#input.write(bytes);
  };

  #receive(chunk: Buffer, length: number): void {
    this.#isExpecting = false;
    this.#onData(chunk, length);
  }

  readonly #poll = (): void => {
    if (!this.#isExpecting || descriptorOf(this.#output) < 0 || this.#output.readableLength > 0) return;
    const now = performance.now();
    if (this.#holdingSince === undefined) {
      this.#holdingSince = now;
      setImmediate(this.#resume);
    }
    if (now - this.#holdingSince > HOLD_MS) return;
    this.#isExpecting = false;
    const count = this.#poller.poll();
    if (count > 0) this.#receive(polled, count);
  };

  readonly #resume = (): void => {
    this.#holdingSince = undefined;
    this.#poll();
  };
}
