/** Splits a byte stream into the frames of the protocol. */
export class FrameReader {
  readonly #maxBytes: number;
  #parts: Buffer[] = [];
  #bytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Calls back for each whole frame. False once a frame is too long. */
  read(chunk: Buffer, onFrame: (frame: string) => void): boolean {
    let start = 0;
    for (let end = chunk.indexOf(0); end >= 0; end = chunk.indexOf(0, start)) {
      if (this.#bytes + end - start > this.#maxBytes) return false;
      const frame =
        this.#bytes === 0
          ? chunk.toString("utf8", start, end)
          : Buffer.concat([...this.#parts, chunk.subarray(start, end)]).toString();
      this.#parts.length = 0;
      this.#bytes = 0;
      start = end + 1;
      onFrame(frame);
    }
    if (start < chunk.length) {
      this.#parts.push(chunk.subarray(start));
      this.#bytes += chunk.length - start;
    }
    return this.#bytes <= this.#maxBytes;
  }
}
