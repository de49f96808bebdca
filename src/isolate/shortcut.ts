// A process that sleeps on its pipe wakes slowly and with cold caches, which costs more than a whole small call. So
// while one run is making quick calls and a core is free, both ends poll for the next frame before they sleep.
//
// They cannot poll the pipe: Node reports an empty one with an exception, which costs as much as a call. Reading past
// the end of a file costs nothing, so the sender first copies the frame into a file in memory, at the offset that it
// will have in the pipe's stream. The pipe still carries every byte, and the reader skips those that it has had.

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
const COPIED_CHARS = 2048;
/** What a gap in the file reads as. No frame begins with it. */
const SEE_PIPE = "\0";

/** The runner's descriptors for the two files. */
export const RUNNER_FILES = { incoming: 4, outgoing: 5 };

/** One end's way past the pipes. Nothing is lost when it fails: the frame then comes by the pipe. */
export class Shortcut {
  readonly #incoming: number;
  readonly #outgoing: number;
  #sent = 0;
  /** Bytes that have come by either way, and by the pipe. */
  #received = 0;
  #piped = 0;
  #credit = CREDIT.most;
  #hasFailed = false;

  constructor({ incoming, outgoing }: typeof RUNNER_FILES) {
    this.#incoming = incoming;
    this.#outgoing = outgoing;
  }

  /** All the bytes that have passed, in both directions. */
  get traffic(): number {
    return this.#sent + this.#received;
  }

  /** The pipe holds bytes that were polled already. */
  get isAhead(): boolean {
    return this.#received > this.#piped;
  }

  /** Shows a polling reader the frames that are about to be written to the pipe. */
  announce(text: string): void {
    if (this.#hasFailed) return;
    const copy = text.length <= COPIED_CHARS ? text : SEE_PIPE;
    // A copy that was cut short must stay the last: a gap after it would read as the frame's end.
    this.#hasFailed = attempt(() => writeSync(this.#outgoing, copy, this.#sent)) < Buffer.byteLength(copy);
  }

  /** Every write to the pipe must be counted. */
  countSent(bytes: number): void {
    this.#sent += bytes;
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
    this.#credit = Math.min(this.#credit + CREDIT.forTurn, CREDIT.most);
    if (this.#credit < POLL_MS.least) return 0;
    const length = Math.min(buffer.length - offset, 4 * COPIED_CHARS);
    const allowed = Math.min(this.#credit, POLL_MS.most);
    const read = () => readSync(this.#incoming, buffer, offset, length, this.#received);
    const began = performance.now();
    let count = 0;
    let spent = 0;
    while (count === 0 && spent < allowed) {
      count = attempt(read);
      spent = performance.now() - began;
    }
    this.#credit += (count > 0 ? CREDIT.forHit : 0) - Math.min(spent, allowed);
    if (count === 0 || buffer[offset] === 0) return 0;
    // Whatever follows the frame may be a gap.
    const end = buffer.indexOf(0, offset) - offset;
    const taken = end >= 0 && end < count ? end + 1 : count;
    this.#received += taken;
    return taken;
  }
}
