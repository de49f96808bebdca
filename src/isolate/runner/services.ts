// Node's URL parser and text decoders, lent to the guest. Each answer depends on the request alone.
import { type Operations, URL_PARTS, type UrlParts } from "../operations.ts";

const MAX_REQUEST_CHARS = 32 * 1024 * 1024;
const MAX_CHARACTER_BYTES = 4;

function partsOf(url: URL): UrlParts {
  const { href, origin, protocol, username, password, host, hostname, port, pathname, search, hash } = url;
  return { href, origin, protocol, username, password, host, hostname, port, pathname, search, hash };
}

const OPERATIONS: Operations = {
  parseUrl: ({ input, base }) => partsOf(new URL(input, base)),

  changeUrl({ href, part, value }) {
    const url = new URL(href);
    if (URL_PARTS.includes(part)) url[part] = value;
    return partsOf(url);
  },

  encoding: ({ label }) => new TextDecoder(label).encoding,

  decode({ encoding, bytes, fatal, ignoreBOM, stream }) {
    if (typeof bytes !== "string") throw new TypeError("bytes must be a string");
    const buffer = Buffer.from(bytes, "latin1");
    const text = new TextDecoder(encoding, { fatal, ignoreBOM }).decode(buffer, { stream });
    if (!stream) return { text, held: 0 };
    // No decoder is kept between requests, so find the bytes that this one was still holding.
    for (let held = 0; held < Math.min(MAX_CHARACTER_BYTES, buffer.length); held++) {
      const finished = new TextDecoder(encoding, { ignoreBOM }).decode(buffer.subarray(0, buffer.length - held));
      if (finished === text) return { text, held };
    }
    return { text: "", held: buffer.length };
  },
};

/** Answers the guest in JSON: `null` for an input that is invalid, too large or no request at all. */
export function serve(operation: string, json: string): string {
  try {
    if (!Object.hasOwn(OPERATIONS, operation) || json.length > MAX_REQUEST_CHARS) return "null";
    return JSON.stringify(OPERATIONS[operation as keyof Operations](JSON.parse(json)));
  } catch {
    return "null";
  }
}
