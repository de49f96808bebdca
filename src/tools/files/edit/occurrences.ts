/** V8 looks at no more than the last 250 characters of a needle to skip ahead, so a longer one can take quadratic time. */
const LONGEST_NATIVE = 250;

/** Knuth, Morris and Pratt: linear whatever the text. */
function* scan(text: string, needle: string, overlapping: boolean): Generator<number> {
  const fallback = new Uint32Array(needle.length);
  const extend = (matched: number, unit: number) => {
    let length = matched;
    while (length > 0 && needle.charCodeAt(length) !== unit) length = fallback[length - 1] as number;
    return needle.charCodeAt(length) === unit ? length + 1 : 0;
  };
  for (let at = 1; at < needle.length; at++) fallback[at] = extend(fallback[at - 1] as number, needle.charCodeAt(at));
  for (let at = 0, matched = 0; at < text.length; at++) {
    matched = extend(matched, text.charCodeAt(at));
    if (matched < needle.length) continue;
    yield at + 1 - matched;
    matched = overlapping ? (fallback[matched - 1] as number) : 0;
  }
}

/** Where `needle` starts in `text`, in order. */
export function* occurrences(text: string, needle: string, overlapping: boolean): Generator<number> {
  if (needle.length > text.length) return;
  if (needle.length > LONGEST_NATIVE) return yield* scan(text, needle, overlapping);
  const step = overlapping ? 1 : needle.length;
  for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + step)) yield at;
}

/** The line, from 1, that holds a position. */
export function lineAt(text: string, position: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < position; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
