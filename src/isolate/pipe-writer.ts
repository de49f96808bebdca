import { writeSync } from "node:fs";
import type { Writable } from "node:stream";
import { attempt } from "./attempt.ts";

/** Anything longer may not fit the pipe at once, so it is encoded before it is tried. */
const SHORT_CHARS = 16 * 1024;

/** Writes to a runner's pipe around Node's stream, which costs more than the pipe does, for as long as there is room. */
export class PipeWriter {
  readonly #stream: Writable;
  /**
   * What the pipe had no room for, until the next tick. A stream that has met a full pipe writes nothing more until the
   * event loop turns, which would starve the runner while a long result is serialised.
   */
  readonly #backlog: Buffer[] = [];

  constructor(stream: Writable) {
    this.#stream = stream;
  }

  /** Some of what it was given is not in the pipe yet, and needs the event loop. */
  get isBehind(): boolean {
    return this.#backlog.length > 0 || this.#stream.writableLength > 0;
  }

  /** Returns the text's length in bytes. */
  write(text: string, flushed?: () => void): number {
    const isDirect = !flushed && this.#stream.writableLength === 0;
    const isShort = isDirect && this.#backlog.length === 0 && text.length <= SHORT_CHARS;
    const written = isShort ? attempt(() => writeSync(this.#descriptor, text)) : 0;
    if (isShort && written === Buffer.byteLength(text)) return written;
    const bytes = Buffer.from(text);
    if (isDirect) {
      this.#backlog.push(bytes.subarray(written));
      this.#drain();
    } else {
      this.#handToStream();
      this.#stream.write(bytes, flushed);
    }
    return bytes.length;
  }

  /** Node has no public way to it. Without it, everything goes through the stream. */
  get #descriptor(): number {
    return (this.#stream as { _handle?: { fd?: number } | null })._handle?.fd ?? -1;
  }

  #drain(): void {
    const backlog = this.#backlog;
    for (let first = backlog[0]; first; first = backlog[0]) {
      const written = attempt(() => writeSync(this.#descriptor, first));
      if (written < first.length) {
        backlog[0] = first.subarray(written);
        process.nextTick(this.#handToStream);
        return;
      }
      backlog.shift();
    }
  }

  readonly #handToStream = (): void => {
    for (const bytes of this.#backlog.splice(0)) this.#stream.write(bytes);
  };
}
