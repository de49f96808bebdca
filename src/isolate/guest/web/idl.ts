// The conversions and errors that the web's interfaces have in common.

export class DOMException extends Error {
  readonly code: number;

  constructor(message: string, name: "InvalidCharacterError" | "DataCloneError") {
    super(message);
    this.name = name;
    this.code = name === "DataCloneError" ? 25 : 5;
  }
}

export function wellFormed(value: unknown): string {
  return `${value}`.toWellFormed();
}

export function tag(kind: { prototype: object }, name: string): void {
  // The bundle is minified, so a class does not know its own name.
  Object.defineProperty(kind, "name", { value: name });
  Object.defineProperty(kind.prototype, Symbol.toStringTag, { value: name, configurable: true });
}

/** One character for each byte. */
export function binaryString(bytes: Uint8Array): string {
  let text = "";
  for (let start = 0; start < bytes.length; start += 8192) {
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(start, start + 8192));
  }
  return text;
}
