// The runner has nothing else to do while it waits, and blocking I/O is the quickest way to be woken.
import { readSync, writeSync } from "node:fs";
import { attempt, Poller } from "../polling.ts";
import { ToHost } from "../protocol.ts";

const INITIAL_BYTES = 256 * 1024;
let buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
let start = 0;
let end = 0;
let unsent = "";

function makeRoom(): void {
  const used = end - start;
  const next = used * 2 > buffer.length ? Buffer.allocUnsafeSlow(buffer.length * 4) : buffer;
  buffer.copy(next, 0, start, end);
  buffer = next;
  start = 0;
  end = used;
}

const read = () => readSync(0, buffer, end, buffer.length - end, null);
const poller = new Poller(read);
let isBlocking = true;

/** Node has no public way to do this. Without it, reads always block. */
function setBlocking(blocking: boolean): void {
  if (blocking === isBlocking) return;
  const { _handle: handle } = process.stdin as { _handle?: { setBlocking?(blocking: boolean): void } };
  handle?.setBlocking?.(blocking);
  isBlocking = blocking;
}

function poll(): number {
  setBlocking(false);
  return poller.poll();
}

function readBlocking(): number {
  setBlocking(true);
  return read();
}

/** Empties the pipe, which holds little, so that the host can go on writing while the guest works. */
export function readAhead(): void {
  if (end === buffer.length) makeRoom();
  setBlocking(false);
  end += attempt(read);
}

/** The next frame, polled for if it should come `soon`. The process ends when the pipe closes. */
export function receive(soon = false): string {
  let searched = 0;
  for (;;) {
    // The search must not run on through the rest of the buffer.
    buffer[end] = 0;
    const stop = start + searched < end ? buffer.indexOf(0, start + searched) : end;
    if (stop >= 0 && stop < end) {
      const frame = buffer.toString("utf8", start, stop);
      start = stop + 1;
      if (start === end) {
        start = end = 0;
        flush();
      }
      return frame;
    }
    searched = end - start;
    flush();
    if (end === buffer.length) makeRoom();
    const count = (soon && poll()) || readBlocking();
    if (count === 0) process.exit(0);
    end += count;
  }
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
  let written = writeSync(1, text);
  if (written === Buffer.byteLength(text)) return;
  const bytes = Buffer.from(text);
  while (written < bytes.length) written += writeSync(1, bytes, written);
}

/** Gives back the memory that an unusually large frame took. */
export function shrink(): void {
  if (end === 0 && buffer.length > 16 * INITIAL_BYTES) buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
}
