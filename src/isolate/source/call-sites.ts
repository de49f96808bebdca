const MENTION = /\btools\b(?:\.([\w$]+)\()?/g;

/**
 * The tools that a program calls from one place only, as most loops do. The guest need then find that place once, and
 * not take a stack at every call. Any mention of `tools` that is not a plain call could reach any of them.
 */
export function toolsWithOneSite(code: string): string[] {
  const isOnly = new Map<string, boolean>();
  for (const [, name] of code.matchAll(MENTION)) {
    if (name === undefined) return [];
    isOnly.set(name, !isOnly.has(name));
  }
  return [...isOnly.keys()].filter((name) => isOnly.get(name));
}
