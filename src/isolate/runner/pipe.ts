// The runner has nothing else to do while it waits, and blocking I/O is the quickest way to be woken.
import { readSync, writeSync } from "node:fs";
import { attempt } from "../attempt.ts";
import { ToHost, ToRunner } from "../protocol.ts";
import { RUNNER_FILES, Shortcut } from "../shortcut.ts";

const INITIAL_BYTES = 256 * 1024;
const shortcut = new Shortcut(RUNNER_FILES, writePipe);
let buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
let start = 0;
let end = 0;
let unsent = "";
/** The kind of the last frame received, which says what to expect next. */
let lastKind: string | undefined;

function makeRoom(): void {
  if (end < buffer.length) return;
  const used = end - start;
  const next = used * 2 > buffer.length ? Buffer.allocUnsafeSlow(buffer.length * 4) : buffer;
  buffer.copy(next, 0, start, end);
  buffer = next;
  start = 0;
  end = used;
}

/** 0 if the pipe has closed. */
function readPipe(): number {
  makeRoom();
  const count = readSync(0, buffer, end, buffer.length - end, null);
  const repeated = shortcut.countPiped(count);
  if (repeated > 0 && repeated < count) buffer.copyWithin(end, end + repeated, end + count);
  end += count - repeated;
  return count;
}

/** Empties the pipe, which holds little, so that the host can go on writing while the guest works. */
function readAhead(): void {
  // Node has no public way to this. Without it, the host only waits longer.
  const { _handle: handle } = process.stdin as { _handle?: { setBlocking?(blocking: boolean): void } };
  if (!handle?.setBlocking) return;
  handle.setBlocking(false);
  attempt(readPipe);
  handle.setBlocking(true);
}

function awaitBytes(): void {
  makeRoom();
  const mayPoll = lastKind === ToRunner.quickTurn && start === end && !shortcut.isPipeDue;
  const polled = mayPoll ? shortcut.poll(buffer, end) : 0;
  end += polled;
  if (polled > 0) return;
  shortcut.flush();
  if (readPipe() === 0) process.exit(0);
}

/** The next frame. The process ends when the pipe closes. */
export function receive(): string {
  if (lastKind === ToRunner.piece) readAhead();
  for (let searched = 0; ; awaitBytes()) {
    // The search must not run on through the rest of the buffer.
    buffer[end] = 0;
    const stop = start + searched < end ? buffer.indexOf(0, start + searched) : end;
    if (stop >= 0 && stop < end) return take(stop);
    searched = end - start;
    flush();
  }
}

function take(stop: number): string {
  const frame = buffer.toString("utf8", start, stop);
  start = stop + 1;
  if (start === end) {
    start = end = 0;
    flush();
  }
  lastKind = frame[0];
  shortcut.isWatched = lastKind === ToRunner.quickTurn;
  return frame;
}

export function send(frame: string): void {
  unsent += `${frame}\0`;
  // More input is waiting only in a replay, where a write for each turn would take longer than the turns.
  if (start === end || frame[0] !== ToHost.idle || unsent.length > INITIAL_BYTES) flush();
}

function flush(): void {
  if (unsent === "") return;
  const text = unsent;
  unsent = "";
  // After any other frame the guest goes on, and may never stop.
  if (text[0] === ToHost.idle) shortcut.sendBeforePolling(text);
  else shortcut.send(text);
}

function writePipe(text: string): number {
  let written = writeSync(1, text);
  if (written === Buffer.byteLength(text)) return written;
  const bytes = Buffer.from(text);
  while (written < bytes.length) written += writeSync(1, bytes, written);
  return written;
}

/** Nothing is coming soon, and the memory that an unusually large frame took is given back. */
export function resetAfterRun(): void {
  lastKind = undefined;
  if (end === 0 && buffer.length > 16 * INITIAL_BYTES) buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
}
