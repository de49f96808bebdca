/** One step of a pattern: `*`, or a test of one character. */
export type Token = "*" | ((character: string) => boolean);

/** Only the last `*` is ever revisited, so the time is at most pattern × text, whatever the text. */
export function matchTokens(tokens: readonly Token[], text: string): boolean {
  const characters = [...text];
  let token = 0;
  let star = -1;
  let resume = 0;
  for (let at = 0; at < characters.length; ) {
    const test = tokens[token];
    if (test === "*") {
      star = token++;
      resume = at;
    } else if (test?.(characters[at] as string)) {
      token++;
      at++;
    } else if (star < 0) {
      return false;
    } else {
      token = star + 1;
      at = ++resume;
    }
  }
  while (tokens[token] === "*") token++;
  return token === tokens.length;
}

/** A test for a list of names in which `*` stands for any text. */
export function nameMatcher(patterns: readonly string[]): (name: string) => boolean {
  const exact = new Set(patterns);
  const wild = patterns
    .filter((pattern) => pattern.includes("*"))
    .map((pattern) => [...pattern].map((wanted): Token => (wanted === "*" ? "*" : (found) => found === wanted)));
  return (name) => exact.has(name) || wild.some((tokens) => matchTokens(tokens, name));
}
