const MENTION = /\btools\b(?:\.([\w$]+)\()?/g;
/** Ways to reach `tools` without naming it, to call it from code that is made later, or to change what a stack holds. */
const INDIRECT = /\b(?:globalThis|this|eval|Function|constructor|stackTraceLimit|prepareStackTrace)\b|\\u|\bError\s*\[/;

/**
 * The tools that a program calls from one place only, as most loops do. The guest need then find that place once, and
 * not take a stack at every call. Any mention of `tools` that is not a plain call could reach any of them. A program
 * that hides its ways from this scan gets the first call's line in its errors.
 */
export function toolsWithOneSite(code: string): string[] {
  if (INDIRECT.test(code)) return [];
  const isOnly = new Map<string, boolean>();
  for (const [, name] of code.matchAll(MENTION)) {
    if (name === undefined) return [];
    isOnly.set(name, !isOnly.has(name));
  }
  return [...isOnly.keys()].filter((name) => isOnly.get(name));
}
