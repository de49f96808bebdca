import { binaryString, tag } from "./idl.ts";
import { ask } from "./service.ts";

/** The runner holds copies of what it is sent, outside the program's memory limit, so it gets a piece at a time. */
const PIECE_BYTES = 256 * 1024;

function bytesOf(input: unknown): Uint8Array {
  if (ArrayBuffer.isView(input)) return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
  if (input instanceof ArrayBuffer) return new Uint8Array(input);
  throw new TypeError("decode takes a Uint8Array or an ArrayBuffer. A string is decoded already.");
}

export class TextDecoder {
  readonly #encoding: string;
  readonly #fatal: boolean;
  readonly #ignoreBOM: boolean;
  /** The bytes of a character that the last piece of a stream left unfinished. */
  #held = "";
  #begun = false;

  constructor(label: unknown = "utf-8", options?: { fatal?: unknown; ignoreBOM?: unknown } | null) {
    const encoding = label === "utf-8" ? label : ask("encoding", { label: `${label}` });
    if (encoding === null) throw new RangeError(`The "${label}" encoding is not supported`);
    this.#encoding = encoding;
    this.#fatal = Boolean(options?.fatal);
    this.#ignoreBOM = Boolean(options?.ignoreBOM);
  }

  get encoding(): string {
    return this.#encoding;
  }

  get fatal(): boolean {
    return this.#fatal;
  }

  get ignoreBOM(): boolean {
    return this.#ignoreBOM;
  }

  decode(input: unknown = new Uint8Array(), options?: { stream?: unknown } | null): string {
    const bytes = bytesOf(input);
    let text = "";
    for (let start = 0; start === 0 || start < bytes.length; start += PIECE_BYTES) {
      const more = Boolean(options?.stream) || start + PIECE_BYTES < bytes.length;
      text += this.#decodePiece(binaryString(bytes.subarray(start, start + PIECE_BYTES)), more);
    }
    return text;
  }

  #decodePiece(piece: string, stream: boolean): string {
    const encoding = this.#encoding;
    const bytes = this.#held + piece;
    // These bytes change meaning with what came long before, so they wait for the end.
    if (stream && encoding === "iso-2022-jp") {
      this.#held = bytes;
      return "";
    }
    const answer =
      encoding === "utf-8" && !/[\x80-\xff]/.test(bytes)
        ? { text: bytes, held: 0 }
        : ask("decode", { encoding, bytes, stream, fatal: this.#fatal, ignoreBOM: this.#ignoreBOM || this.#begun });
    this.#held = answer ? bytes.slice(bytes.length - answer.held) : "";
    this.#begun = stream && (this.#begun || this.#held.length < bytes.length);
    if (!answer) throw new TypeError(`The encoded data was not valid for encoding ${encoding}`);
    return answer.text;
  }
}
tag(TextDecoder, "TextDecoder");
