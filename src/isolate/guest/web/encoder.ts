import { tag, wellFormed } from "./idl.ts";

const LEAD_BITS = [0, 0, 0xc0, 0xe0, 0xf0];

function sizeOf(codePoint: number): number {
  return codePoint < 0x80 ? 1 : codePoint < 0x800 ? 2 : codePoint < 0x10000 ? 3 : 4;
}

function write(text: string, target: Uint8Array): { read: number; written: number } {
  let read = 0;
  let written = 0;
  while (read < text.length) {
    const codePoint = text.codePointAt(read) ?? 0;
    const size = sizeOf(codePoint);
    if (written + size > target.length) break;
    let shift = 6 * (size - 1);
    target[written++] = (LEAD_BITS[size] ?? 0) | (codePoint >> shift);
    for (shift -= 6; shift >= 0; shift -= 6) target[written++] = 0x80 | ((codePoint >> shift) & 63);
    read += size === 4 ? 2 : 1;
  }
  return { read, written };
}

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(input: unknown = ""): Uint8Array {
    const text = wellFormed(input);
    let length = 0;
    for (let index = 0; index < text.length; index++) {
      const unit = text.charCodeAt(index);
      length += unit >= 0xd800 && unit <= 0xdfff ? 2 : sizeOf(unit);
    }
    const bytes = new Uint8Array(length);
    write(text, bytes);
    return bytes;
  }

  encodeInto(input: unknown, target: Uint8Array): { read: number; written: number } {
    if (!(target instanceof Uint8Array)) throw new TypeError("encodeInto writes into a Uint8Array.");
    return write(wellFormed(input), target);
  }
}
tag(TextEncoder, "TextEncoder");
