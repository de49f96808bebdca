import type { Token } from "acorn";
import { positionAt } from "./text.ts";

const CLOSERS: Readonly<Record<string, string>> = { "(": ")", "[": "]", "{": "}", "${": "}" };

export interface Brackets {
  /** Still open after the last token, outermost first. */
  open: Token[];
  /** The first one closed by a bracket that is indented as if it closed an outer one. */
  suspect?: Token;
}

export function closerOf(opener: Token): string | undefined {
  return CLOSERS[opener.type.label];
}

export function isCloser(token: Token): boolean {
  return token.type.label === ")" || token.type.label === "]" || token.type.label === "}";
}

export function matchBrackets(text: string, tokens: readonly Token[]): Brackets {
  const open: { token: Token; indent: number }[] = [];
  let suspect: Token | undefined;
  let indent = 0;
  let previousEnd = 0;
  for (const token of tokens) {
    const gap = text.slice(previousEnd, token.start);
    const startsLine = gap.includes("\n");
    if (startsLine || previousEnd === 0) indent = gap.length - gap.lastIndexOf("\n") - 1;
    previousEnd = token.end;
    if (closerOf(token)) open.push({ token, indent });
    if (!isCloser(token)) continue;
    const opener = open.pop();
    if (opener && startsLine && indent < opener.indent) suspect ??= opener.token;
    // What follows `) {` on the last line of a long condition belongs to the line that began it.
    if (opener) indent = Math.min(indent, opener.indent);
  }
  return { open: open.map(({ token }) => token), suspect };
}

export function describeBracket(text: string, opener: Token): string {
  const { line, column } = positionAt(text, opener.start);
  return `the '${opener.type.label}' at line ${line}, column ${column}`;
}
