import { performance } from "node:perf_hooks";
import type { Readable, Writable } from "node:stream";
// Not the global, which an embedder's tests may replace with a fake.
import { setImmediate } from "node:timers";
import { PipeWriter } from "./pipe-writer.ts";
import { Shortcut } from "./shortcut.ts";
import type { ShortcutFiles } from "./shortcut-files.ts";

/** Polling holds the event loop, so it lets a round of it pass at least this often. */
const HOLD_MS = 2;
/** The shortcut's files are emptied only between runs, so one run may put only this much in them. */
const SHORTCUT_BYTES = 8 * 1024 * 1024;
/** Of one runner's frames, about this much is handled in a round of the event loop, so that a flood holds nobody up. */
const SHARE_BYTES = 8 * 1024;

const polled = Buffer.allocUnsafeSlow(16 * 1024);

/** `chunk` is valid only during the call, and only up to `length`. */
type DataListener = (chunk: Buffer, length: number) => void;

/** The host's end of a runner's pipes, and of the shortcut past them. */
export class Channel {
  readonly #writer: PipeWriter;
  readonly #onData: DataListener;
  readonly #shortcut: Shortcut | undefined;
  #files: ShortcutFiles | undefined;
  /** The shortcut's traffic when this run first used it. */
  #usedFrom: number | undefined;
  /** A quick turn makes the runner poll for whatever frame comes next. */
  #announcesNext = false;
  #isExpecting = false;
  #holdingSince: number | undefined;

  constructor(input: Writable, output: Readable, files: ShortcutFiles | undefined, onData: DataListener) {
    this.#writer = new PipeWriter(input);
    this.#onData = onData;
    this.#files = files;
    this.#shortcut = files && new Shortcut(files);
    output.on("data", (chunk: Buffer) => this.#takeShare(chunk, output));
  }

  get hasShortcut(): boolean {
    const traffic = this.#shortcut?.traffic ?? 0;
    return this.#files !== undefined && traffic - (this.#usedFrom ?? traffic) < SHORTCUT_BYTES;
  }

  write(text: string, flushed?: () => void): void {
    if (this.#announcesNext && this.#files) this.#shortcut?.announce(text);
    this.#announcesNext = false;
    const bytes = this.#writer.write(text, flushed);
    this.#shortcut?.countSent(bytes);
  }

  /** Spends a spare core on getting the reply sooner. Only while `hasShortcut`. */
  writeAndPoll(text: string): void {
    this.#usedFrom ??= this.#shortcut?.traffic;
    this.write(text);
    this.#announcesNext = true;
    this.#isExpecting = !this.#writer.isBehind;
    process.nextTick(this.#poll);
  }

  /** Between runs, when neither end is polling. */
  reset(): void {
    if (this.#usedFrom !== undefined) this.#files?.truncate();
    this.#usedFrom = undefined;
    this.#announcesNext = false;
  }

  /** The files are about to be closed, and their descriptors may then stand for others. */
  close(): void {
    this.#files = undefined;
  }

  #takeShare(chunk: Buffer, output: Readable): void {
    const length = chunk.indexOf(0, SHARE_BYTES) + 1 || chunk.length;
    if (length < chunk.length) {
      output.pause().unshift(chunk.subarray(length));
      setImmediate(() => output.resume());
    }
    const repeated = this.#shortcut?.countPiped(length) ?? 0;
    if (repeated < length) this.#receive(repeated > 0 ? chunk.subarray(repeated) : chunk, length - repeated);
  }

  #receive(chunk: Buffer, length: number): void {
    this.#isExpecting = false;
    this.#onData(chunk, length);
  }

  readonly #poll = (): void => {
    if (!this.#isExpecting || !this.#files) return;
    const now = performance.now();
    if (this.#holdingSince === undefined) {
      this.#holdingSince = now;
      setImmediate(this.#resume);
    }
    if (now - this.#holdingSince > HOLD_MS) return;
    this.#isExpecting = false;
    const count = this.#shortcut?.poll(polled, 0) ?? 0;
    if (count > 0) this.#receive(polled, count);
  };

  readonly #resume = (): void => {
    this.#holdingSince = undefined;
    this.#poll();
  };
}
