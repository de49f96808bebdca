import { blank, matchAt } from "./text.ts";

const NO_MORE_CODE = /[; \t]*(?:$|\/\/)/my;

/** Puts `text` at `start`, over the source up to `end`. What it does not cover is blanked. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

export interface Edited {
  text: string;
  /** Whether an insertion pushed any code along its line. */
  moved: boolean;
  /** The offset before the edits of an offset after them. */
  before(offset: number): number;
}

export function insert(offset: number, text: string): Edit {
  return { start: offset, end: offset, text };
}

/** No edit adds or removes a line. The text of one that covers source must fit in its first line. */
export function applyEdits(source: string, edits: readonly Edit[]): Edited {
  const insertions: Edit[] = [];
  let moved = false;
  let text = "";
  let copied = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    text += source.slice(copied, edit.start);
    if (edit.start === edit.end) {
      insertions.push({ ...edit, start: text.length });
      moved ||= !matchAt(NO_MORE_CODE, source, edit.start);
    }
    text += edit.text + blank(source.slice(edit.start + edit.text.length, edit.end));
    copied = edit.end;
  }
  return {
    text: text + source.slice(copied),
    moved,
    before: (offset) =>
      insertions.reduce((rest, { start, text }) => rest - Math.max(0, Math.min(offset - start, text.length)), offset),
  };
}
