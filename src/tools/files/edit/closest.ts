import { lineAt } from "./occurrences.ts";

const SEARCHED_CHARS = 4_000_000;
const SHOWN_CHARS = 1500;
/** How far the passage may grow on each side, to show whole lines. */
const MARGIN = 200;
const BUCKETS = 1 << 16;
const LEAST_SHARE = 0.3;

function trigram(text: string, at: number): number {
  return (text.charCodeAt(at) * 1021 * 31 + text.charCodeAt(at + 1) * 251 + text.charCodeAt(at + 2)) % BUCKETS;
}

/** The passage that shares the most runs of three characters with `wanted`, found in one pass. */
export function closestText(text: string, wanted: string): { line: number; text: string } | undefined {
  const width = Math.min(wanted.length, SHOWN_CHARS) - 2;
  if (width < 1) return undefined;
  const needed = new Int32Array(BUCKETS);
  for (let at = 0; at < width; at++) needed[trigram(wanted, at)] = (needed[trigram(wanted, at)] as number) + 1;

  // How many more of each trigram the window could use.
  const lacking = needed.slice();
  const adjust = (at: number, by: number) => {
    const bucket = trigram(text, at);
    const before = lacking[bucket] as number;
    lacking[bucket] = before + by;
    return Math.max(before, before + by) > 0 ? 1 : 0;
  };
  let best = { shared: 0, last: 0 };
  for (let at = 0, shared = 0; at < Math.min(text.length - 2, SEARCHED_CHARS); at++) {
    if (at >= width) shared -= adjust(at - width, 1);
    shared += adjust(at, -1);
    if (shared > best.shared) best = { shared, last: at };
  }
  if (best.shared < width * LEAST_SHARE) return undefined;

  let first = Math.max(0, best.last - width + 1);
  while (needed[trigram(text, first)] === 0) first++;
  const start = Math.max(text.lastIndexOf("\n", first) + 1, first - MARGIN);
  const lineEnd = text.indexOf("\n", best.last + 2);
  const end = Math.min(lineEnd < 0 ? text.length : lineEnd, best.last + MARGIN);
  return { line: lineAt(text, start), text: text.slice(start, end).toWellFormed() };
}
