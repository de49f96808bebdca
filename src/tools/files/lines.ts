import { bomOf, type TextFormat } from "../../shared/text.ts";

export interface LineRange {
  /** From 1. */
  first: number;
  count: number;
}

const NEWLINES = { "utf-16le": Buffer.from([0x0a, 0]), "utf-16be": Buffer.from([0, 0x0a]) };

/** Where the next line starts, or -1. In UTF-16, a chunk starts on a unit. */
function lineFinder(format: TextFormat | undefined): (chunk: Buffer, from: number) => number {
  if (format?.encoding !== "utf-16le" && format?.encoding !== "utf-16be") {
    return (chunk, from) => chunk.indexOf(0x0a, from) + 1 || -1;
  }
  const newline = NEWLINES[format.encoding];
  return (chunk, from) => {
    let at = chunk.indexOf(newline, from);
    while (at % 2 === 1) at = chunk.indexOf(newline, at + 1);
    return at < 0 ? -1 : at + 2;
  };
}

/** The bytes of some lines, with their line ends. It keeps no others, and gives up once they pass `maxBytes`. */
export async function takeLines(
  chunks: Iterable<Buffer> | AsyncIterable<Buffer>,
  format: TextFormat | undefined,
  { first, count }: LineRange,
  maxBytes: number,
): Promise<Buffer | undefined> {
  const nextLine = lineFinder(format);
  const taken: Buffer[] = [];
  let skip = format ? bomOf(format).length : 0;
  let size = 0;
  let line = 1;
  for await (const chunk of chunks) {
    let at = skip;
    skip = 0;
    const advanceTo = (wanted: number) => {
      while (line < wanted && at < chunk.length) {
        const next = nextLine(chunk, at);
        at = next < 0 ? chunk.length : next;
        if (next >= 0) line++;
      }
      return at;
    };
    const part = chunk.subarray(advanceTo(first), advanceTo(first + count));
    if (part.length > 0) taken.push(part);
    size += part.length;
    if (size > maxBytes) return undefined;
    if (line >= first + count) break;
  }
  return Buffer.concat(taken);
}
