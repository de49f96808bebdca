/** A long JSON array, kept as the pieces in which it went to the runner: joining them costs as much as making them. */
export class PiecedArray {
  length = 1;
  bytes = 1;
  readonly #parts: string[] = [];

  /** `piece` is a JSON array that is not empty. */
  add(piece: string): void {
    this.#parts.push(this.#parts.length === 0 ? "[" : ",", piece.slice(1, -1));
    this.length += piece.length - 1;
    this.bytes += Buffer.byteLength(piece) - 1;
  }

  get parts(): string[] {
    return [...this.#parts, "]"];
  }

  toString(): string {
    return this.parts.join("");
  }
}

/** JSON text, or empty. */
export type Payload = string | PiecedArray;

export function bytesOf(payload: Payload): number {
  return typeof payload === "string" ? Buffer.byteLength(payload) : payload.bytes;
}

export function partsOf(payload: Payload): string[] {
  return typeof payload === "string" ? [payload] : payload.parts;
}
