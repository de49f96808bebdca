// The application/x-www-form-urlencoded format.
import { TextDecoder } from "./decoder.ts";

export type Pair = [name: string, value: string];

function decodeEscapes(run: string): string {
  try {
    return decodeURIComponent(run);
  } catch {
    const bytes = Uint8Array.from(run.slice(1).split("%"), (hex) => Number.parseInt(hex, 16));
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  }
}

function decode(text: string): string {
  return text.replaceAll("+", " ").replace(/(?:%[0-9a-f]{2})+/gi, decodeEscapes);
}

function encode(text: string): string {
  return encodeURIComponent(text).replace(/%20|[!'()~]/g, (found) =>
    found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

export function parseForm(query: string): Pair[] {
  const fields = (query.startsWith("?") ? query.slice(1) : query).split("&").filter(Boolean);
  return fields.map((field) => {
    const equals = field.indexOf("=");
    return equals < 0 ? [decode(field), ""] : [decode(field.slice(0, equals)), decode(field.slice(equals + 1))];
  });
}

export function serializeForm(pairs: readonly Pair[]): string {
  return pairs.map(([name, value]) => `${encode(name)}=${encode(value)}`).join("&");
}
