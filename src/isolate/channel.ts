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
  readonly #shortcut: Shortcut;
  readonly #files: ShortcutFiles | undefined;
  /** The shortcut's traffic when this run first used it. */
  #usedFrom: number | undefined;
  #isExpecting = false;
  #holdingSince: number | undefined;

  constructor(input: Writable, output: Readable, files: ShortcutFiles | undefined, onData: DataListener) {
    this.#writer = new PipeWriter(input);
    this.#onData = onData;
    this.#files = files;
    this.#shortcut = new Shortcut(files, (text, flushed) => this.#writer.write(text, flushed));
    output.on("data", (chunk: Buffer) => this.#takeShare(chunk, output));
  }

  get hasShortcut(): boolean {
    const { isOpen, traffic } = this.#shortcut;
    return isOpen && traffic - (this.#usedFrom ?? traffic) < SHORTCUT_BYTES;
  }

  write(text: string, flushed?: () => void): void {
    this.#shortcut.send(text, flushed);
  }

  /** For a quick turn, after which the runner polls too. Only while `hasShortcut`. */
  writeAndPoll(text: string): void {
    this.#usedFrom ??= this.#shortcut.traffic;
    this.#shortcut.sendBeforePolling(text);
    this.#shortcut.isWatched = true;
    this.#isExpecting = true;
    process.nextTick(this.#poll);
  }

  /** Between runs, when neither end is polling. */
  reset(): void {
    if (this.#usedFrom !== undefined) this.#files?.truncate();
    this.#usedFrom = undefined;
    this.#shortcut.isWatched = false;
  }

  /** The files are about to be closed, and their descriptors may then stand for others. */
  close(): void {
    this.#shortcut.close();
    this.#usedFrom = undefined;
  }

  #takeShare(chunk: Buffer, output: Readable): void {
    const length = chunk.indexOf(0, SHARE_BYTES) + 1 || chunk.length;
    if (length < chunk.length) {
      output.pause().unshift(chunk.subarray(length));
      setImmediate(() => output.resume());
    }
    const repeated = this.#shortcut.countPiped(length);
    if (repeated < length) this.#receive(repeated > 0 ? chunk.subarray(repeated) : chunk, length - repeated);
  }

  #receive(chunk: Buffer, length: number): void {
    this.#isExpecting = false;
    this.#onData(chunk, length);
  }

  readonly #poll = (): void => {
    if (!this.#isExpecting || this.#writer.isBehind || !this.#mayHold()) {
      this.#shortcut.flush();
      return;
    }
    this.#isExpecting = false;
    const count = this.#shortcut.poll(polled, 0);
    if (count > 0) this.#receive(polled, count);
  };

  #mayHold(): boolean {
    const now = performance.now();
    if (this.#holdingSince === undefined) {
      this.#holdingSince = now;
      setImmediate(this.#resume);
    }
    return now - this.#holdingSince <= HOLD_MS;
  }

  readonly #resume = (): void => {
    this.#holdingSince = undefined;
    this.#poll();
  };
}
