import { read, readSync, write } from "node:fs";
import { promisify } from "node:util";
import { tryBlocking } from "./blocking.ts";
import type { OpenFile } from "./open.ts";

export const CHUNK_BYTES = 1024 * 1024;
const SMALL_BYTES = 128 * 1024;

const readInto = promisify(read);
const writeFrom = promisify(write);

/** Up to `length` bytes from `position`; fewer only at the end of the file. */
export async function readAt({ fd }: OpenFile, position: number, length: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafe(length);
  let filled = 0;
  while (filled < length) {
    const range = [fd, buffer, filled, length - filled, position + filled] as const;
    const atOnce = length <= SMALL_BYTES ? tryBlocking(() => readSync(...range)) : undefined;
    const bytesRead = atOnce ?? (await readInto(...range)).bytesRead;
    if (bytesRead === 0) break;
    filled += bytesRead;
  }
  return buffer.subarray(0, filled);
}

/** The file as long as it was when opened. One that reports no size, as those in /proc do, gives its first chunk. */
export async function readWhole(file: OpenFile): Promise<Buffer> {
  return file.stats.size > 0 ? readAt(file, 0, file.stats.size) : Buffer.from(await readAt(file, 0, CHUNK_BYTES));
}

export async function* chunksOf(file: OpenFile, signal?: AbortSignal, from = 0): AsyncGenerator<Buffer> {
  for (let position = from; position < file.stats.size; position += CHUNK_BYTES) {
    signal?.throwIfAborted();
    yield await readAt(file, position, Math.min(CHUNK_BYTES, file.stats.size - position));
  }
}

/** Writes from the start of the file, and returns how many bytes. */
export async function writeChunks(fd: number, chunks: Iterable<Buffer> | AsyncIterable<Buffer>): Promise<number> {
  let position = 0;
  for await (const chunk of chunks) {
    for (let done = 0; done < chunk.length; ) {
      done += (await writeFrom(fd, chunk, done, chunk.length - done, position + done)).bytesWritten;
    }
    position += chunk.length;
  }
  return position;
}
