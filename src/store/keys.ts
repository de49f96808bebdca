// Part of the stored format. A JavaScript string can hold what neither database can: NUL, lone surrogates, and more
// bytes than fit in an index.
import { hash } from "node:crypto";

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters to escape
const UNSTORABLE = /[\x00\x01\p{Surrogate}]/gu;
// biome-ignore lint/suspicious/noControlCharactersInRegex: the escape character
const ESCAPED = /\x01([0-9a-f]{4})/g;
const INDEXED_LENGTH = 200;

/** Reversible, and leaves ordinary text as it is. */
export function encode(text: string): string {
  return text.replace(UNSTORABLE, (unit) => `\x01${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function decode(stored: string): string {
  return stored.replace(ESCAPED, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}

/** Short enough to index, and different for different texts. Not reversible. */
export function indexKey(text: string): string {
  const encoded = encode(text);
  if (encoded.length <= INDEXED_LENGTH) return encoded;
  return encoded.slice(0, INDEXED_LENGTH).toWellFormed() + hash("sha256", encoded, "base64url");
}

/** Bounds, the upper one exclusive, on the index keys of all texts that start with an ASCII prefix. */
export function prefixRange(prefix: string): [string, string] {
  const start = encode(prefix).slice(0, INDEXED_LENGTH);
  return [start, `${start.slice(0, -1)}${String.fromCharCode(start.charCodeAt(start.length - 1) + 1)}`];
}

/** A condition, and its parameters, for a session's key and those of its children, which add a newline and more. */
export function family(column: string, session: string): [sql: string, ...parameters: string[]] {
  const key = encode(session);
  return [`${column} >= ? AND ${column} < ? AND (${column} = ? OR ${column} >= ?)`, key, `${key}\v`, key, `${key}\n`];
}
