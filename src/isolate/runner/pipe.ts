// The runner has nothing else to do while it waits, and blocking I/O is the quickest way to be woken.
import { readSync, writeSync } from "node:fs";

const INITIAL_BYTES = 256 * 1024;
let buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
let start = 0;
let end = 0;

function makeRoom(): void {
  const used = end - start;
  const next = used * 2 > buffer.length ? Buffer.allocUnsafeSlow(buffer.length * 4) : buffer;
  buffer.copy(next, 0, start, end);
  buffer = next;
  start = 0;
  end = used;
}

/** The next frame. The process ends when the pipe closes. */
export function receive(): string {
  let searched = 0;
  for (;;) {
    const found = start + searched < end ? buffer.subarray(start + searched, end).indexOf(0) : -1;
    if (found >= 0) {
      const stop = start + searched + found;
      const frame = buffer.toString("utf8", start, stop);
      start = stop + 1;
      if (start === end) start = end = 0;
      return frame;
    }
    searched = end - start;
    if (end === buffer.length) makeRoom();
    const count = readSync(0, buffer, end, buffer.length - end, null);
    if (count === 0) process.exit(0);
    end += count;
  }
}

export function send(frame: string): void {
  const text = `${frame}\0`;
  let written = writeSync(1, text);
  if (written === Buffer.byteLength(text)) return;
  const bytes = Buffer.from(text);
  while (written < bytes.length) written += writeSync(1, bytes, written);
}

/** Gives back the memory that an unusually large frame took. */
export function shrink(): void {
  if (end === 0 && buffer.length > 16 * INITIAL_BYTES) buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
}
