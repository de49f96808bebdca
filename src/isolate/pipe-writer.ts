import { writeSync } from "node:fs";
import type { Writable } from "node:stream";
import { release } from "../shared/buffers.ts";
import { attempt } from "./attempt.ts";

/** Anything longer may not fit the pipe at once, so it is encoded before it is tried. */
const SHORT_CHARS = 16 * 1024;

interface Unwritten {
  bytes: Buffer<ArrayBuffer>;
  written: number;
  flushed: (() => void) | undefined;
}

/** Writes to a runner's pipe around Node's stream, which costs more than the pipe does, for as long as there is room. */
export class PipeWriter {
  readonly #stream: Writable;
  /**
   * What the pipe had no room for, until the next tick. A stream that has met a full pipe writes nothing more until the
   * event loop turns, which would starve the runner while a long result is serialised.
   */
  readonly #backlog: Unwritten[] = [];

  constructor(stream: Writable) {
    this.#stream = stream;
  }

  /** Some of what it was given is not in the pipe yet, and needs the event loop. */
  get isBehind(): boolean {
    return this.#backlog.length > 0 || this.#stream.writableLength > 0;
  }

  /** Returns the text's length in bytes. */
  write(text: string, flushed?: () => void): number {
    let written = 0;
    if (text.length <= SHORT_CHARS && !flushed && !this.isBehind) {
      written = attempt(() => writeSync(this.#descriptor, text));
      if (written === Buffer.byteLength(text)) return written;
    }
    const bytes = Buffer.from(text);
    const { length } = bytes;
    this.#backlog.push({ bytes, written, flushed });
    if (!flushed && this.#stream.writableLength === 0) this.#drain();
    else this.#handToStream();
    return length;
  }

  /** Node has no public way to it. Without it, everything goes through the stream. */
  get #descriptor(): number {
    return (this.#stream as { _handle?: { fd?: number } | null })._handle?.fd ?? -1;
  }

  #drain(): void {
    for (let first = this.#backlog[0]; first; first = this.#backlog[0]) {
      const { bytes, written } = first;
      first.written += attempt(() => writeSync(this.#descriptor, bytes, written));
      if (first.written < bytes.length) {
        process.nextTick(this.#handToStream);
        return;
      }
      this.#backlog.shift();
      release(bytes);
    }
  }

  readonly #handToStream = (): void => {
    for (const { bytes, written, flushed } of this.#backlog.splice(0)) {
      this.#stream.write(bytes.subarray(written), (error) => {
        if (!error) release(bytes);
        flushed?.();
      });
    }
  };
}
