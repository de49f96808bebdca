// What models put around a program: a Markdown fence and a shebang.
import { blankRange, matchAt } from "./text.ts";

const SHEBANG = /\s*#!.*/y;
const LEADING_OPTIONS = /\s*\/\/[ \t]*@options\b.*/y;
// On a line of its own a fence takes any label. With code beside it, only a language is told from that code.
const FENCE =
  /\s*(`{3,}|~{3,})(?:[ \t]*[\w+#.-]+(?:[ \t]+(?:title|filename)=.*|[ \t]*(?=[\r\n]))|(?:[jt]s|javascript|typescript)\b)?/y;

function skip(pattern: RegExp, code: string, offset: number): number {
  return offset + (matchAt(pattern, code, offset)?.[0].length ?? 0);
}

/** The offset of the program's own first line. */
export function programStart(code: string): number {
  return skip(SHEBANG, code, skip(FENCE, code, 0));
}

/** The program with its envelope blanked out. A fence that was never closed is fine. */
export function openEnvelope(code: string): string {
  const fenceAt = skip(LEADING_OPTIONS, code, 0);
  const fence = matchAt(FENCE, code, fenceAt);
  if (!fence?.[1]) return blankRange(code, 0, skip(SHEBANG, code, 0));
  const start = skip(SHEBANG, code, fenceAt + fence[0].length);
  const opened = blankRange(code, fenceAt, start);
  const mark = fence[1];
  const end = opened.trimEnd().length;
  let run = end;
  while (run > start && opened[run - 1] === mark[0]) run--;
  if (end - run < 3) return opened;
  // Beside code, the first of these backticks may close a template.
  const alone = /[\r\n]/.test(opened.slice(opened.slice(0, run).trimEnd().length, run));
  return blankRange(opened, alone ? run : Math.max(run, end - mark.length), end);
}
