const isContinuation = (byte: number | undefined) => byte !== undefined && (byte & 0xc0) === 0x80;

/** A command's output in bounded memory: past `limit` bytes, the middle is dropped. */
export class Output {
  readonly #limit: number;
  readonly #headShare: number;
  #bytes = Buffer.alloc(0);
  #length = 0;
  #total = 0;

  /** `headShare` is the part of the limit that goes to the start of the output; the rest goes to its end. */
  constructor(limit: number, headShare: number) {
    this.#limit = limit;
    this.#headShare = headShare;
  }

  /** Bytes written so far, dropped ones included. */
  get total(): number {
    return this.#total;
  }

  write(text: string): void {
    const size = Buffer.byteLength(text);
    if (this.#length + size > this.#bytes.length) {
      const room = Math.max(this.#length + size, Math.min(2 * this.#length, 2 * this.#limit));
      if (room > this.#bytes.length) this.#bytes = Buffer.concat([this.#bytes.subarray(0, this.#length)], room);
    }
    this.#length += this.#bytes.write(text, this.#length);
    this.#total += size;
    // Dropping in large steps keeps the copying in proportion to the output.
    if (this.#length < 1.5 * this.#limit + 1) return;
    const [headEnd, tailStart] = this.#cuts(this.#limit);
    // One byte past the head stays, since it tells whether the head ends within a character.
    this.#bytes.copyWithin(headEnd + 1, tailStart, this.#length);
    this.#length -= tailStart - headEnd - 1;
  }

  /** At most `limit` bytes, with no character split. */
  text(limit = this.#limit): string {
    if (this.#total <= limit) return this.#bytes.toString("utf8", 0, this.#length);
    let [headEnd, tailStart] = this.#cuts(Math.min(limit, this.#limit));
    while (headEnd > 0 && isContinuation(this.#bytes[headEnd])) headEnd--;
    while (tailStart < this.#length && isContinuation(this.#bytes[tailStart])) tailStart++;
    return this.#bytes.toString("utf8", 0, headEnd) + this.#bytes.toString("utf8", tailStart, this.#length);
  }

  #cuts(limit: number): [headEnd: number, tailStart: number] {
    const head = Math.floor(limit * this.#headShare);
    return [head, Math.max(head, this.#length - (limit - head))];
  }
}
