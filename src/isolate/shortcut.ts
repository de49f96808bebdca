// A process that sleeps on its pipe wakes slowly and with cold caches, which costs more than a whole small call. So
// while one run is making quick calls and a core is free, both ends poll for the next frame before they sleep.
//
// They cannot poll the pipe: Node reports an empty one with an exception, which costs as much as a call. Reading past
// the end of a file costs nothing, so the sender copies the frame into a file in memory, at the offset that it has in
// the pipe's stream. The pipe still carries every byte, many frames at a time, and the reader skips those it has had.
import { readSync, writeSync } from "node:fs";
import { performance } from "node:perf_hooks";
import { attempt } from "./attempt.ts";

/**
 * Polling may spend only the time that it saves, so it fades out when tools are slow or the machine is busy. All in
 * milliseconds. The longest poll outlasts a scheduler tick: the kernel often wakes the runner on the host's core, and
 * parts them only when it sees both wanting to run.
 */
const CREDIT = { most: 12, forHit: 0.1, forTurn: 0.01 };
const POLL_MS = { least: 0.25, most: 4.5 };
/** With no reply by now, the other end may be asleep on its pipe. */
const PATIENCE_MS = 0.06;
const COPIED_CHARS = 2048;
const WITHHELD_BYTES = 2048;
/** What a gap in the file reads as. No frame begins with it. */
const SEE_PIPE = "\0";

/** The runner's descriptors for the two files. */
export const RUNNER_FILES = { incoming: 4, outgoing: 5 };

/** Returns the text's length in bytes. */
type PipeWrite = (text: string, flushed?: () => void) => number;

/** One end's way past the pipes. Nothing is lost when its files fail: frames then go by the pipe alone. */
export class Shortcut {
  /** The other end polls for the next frame from this one. */
  isWatched = false;
  #files: typeof RUNNER_FILES | undefined;
  readonly #writePipe: PipeWrite;
  #sent = 0;
  /** Frames that are in the file, and not yet in the pipe. */
  #withheld = "";
  #withheldBytes = 0;
  /** Bytes that have come by either way, and by the pipe. */
  #received = 0;
  #piped = 0;
  #credit = CREDIT.most;

  constructor(files: typeof RUNNER_FILES | undefined, writePipe: PipeWrite) {
    this.#files = files;
    this.#writePipe = writePipe;
  }

  get isOpen(): boolean {
    return this.#files !== undefined;
  }

  /** All the bytes that have passed, in both directions. */
  get traffic(): number {
    return this.#sent + this.#received;
  }

  /** The pipe holds bytes that were polled already, and would fill up if it were never read. */
  get isPipeDue(): boolean {
    return this.#received - this.#piped > WITHHELD_BYTES;
  }

  /** It never touches its files again. */
  close(): void {
    this.#files = undefined;
  }

  send(text: string, flushed?: () => void): void {
    this.#copy(text);
    this.flush();
    this.#sent += this.#writePipe(text, flushed);
  }

  /** May leave the pipe for later, so `poll` or `flush` must follow. */
  sendBeforePolling(text: string): void {
    const bytes = this.#copy(text);
    if (bytes === 0) {
      this.send(text);
      return;
    }
    this.#sent += bytes;
    this.#withheld += text;
    this.#withheldBytes += bytes;
    if (this.#withheldBytes > WITHHELD_BYTES) this.flush();
  }

  flush(): void {
    if (this.#withheldBytes === 0) return;
    this.#writePipe(this.#withheld);
    this.#withheld = "";
    this.#withheldBytes = 0;
  }

  /** Every read from the pipe must be counted. Returns how many of its first bytes were polled already. */
  countPiped(bytes: number): number {
    const repeated = Math.min(bytes, this.#received - this.#piped);
    this.#piped += bytes;
    this.#received += bytes - repeated;
    return repeated;
  }

  /** Reads the next frame or its beginning, if it comes soon. Returns how many bytes that is. */
  poll(buffer: Buffer, offset: number): number {
    const count = this.#files ? this.#awaitCopy(this.#files.incoming, buffer, offset) : 0;
    if (count === 0 || buffer[offset] === 0) {
      this.flush();
      return 0;
    }
    // Whatever follows the frame may be a gap.
    const end = buffer.indexOf(0, offset) - offset;
    const taken = end >= 0 && end < count ? end + 1 : count;
    this.#received += taken;
    return taken;
  }

  /** The text's length in bytes if the other end can now read all of it from the file, and otherwise 0. */
  #copy(text: string): number {
    const files = this.#files;
    if (!this.isWatched || !files) return 0;
    this.isWatched = false;
    const copy = text.length <= COPIED_CHARS ? text : SEE_PIPE;
    const written = attempt(() => writeSync(files.outgoing, copy, this.#sent));
    if (written === Buffer.byteLength(copy)) return copy === SEE_PIPE ? 0 : written;
    // A copy that was cut short must stay the last: a gap after it would read as the frame's end.
    this.close();
    return 0;
  }

  #awaitCopy(file: number, buffer: Buffer, offset: number): number {
    this.#credit = Math.min(this.#credit + CREDIT.forTurn, CREDIT.most);
    if (this.#credit < POLL_MS.least) return 0;
    const length = Math.min(buffer.length - offset, 4 * COPIED_CHARS);
    const read = () => readSync(file, buffer, offset, length, this.#received);
    const allowed = Math.min(this.#credit, POLL_MS.most);
    const began = performance.now();
    let count = 0;
    let spent = 0;
    while (count === 0 && spent < allowed) {
      if (spent > PATIENCE_MS) this.flush();
      count = attempt(read);
      spent = performance.now() - began;
    }
    this.#credit += (count > 0 ? CREDIT.forHit : 0) - Math.min(spent, allowed);
    return count;
  }
}
