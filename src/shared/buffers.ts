const LEAST_BYTES = 32 * 1024;

/**
 * Frees a buffer that nothing will use again. Left to the collector, a few dozen megabytes of them bring on a full
 * collection, which costs more than the work that filled them.
 */
export function release(bytes: Buffer<ArrayBuffer>): void {
  // A small one may be a part of Node's shared pool.
  if (bytes.length >= LEAST_BYTES && bytes.length === bytes.buffer.byteLength) bytes.buffer.transfer(0);
}
