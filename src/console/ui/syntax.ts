import { tagHighlighter, tags } from "@lezer/highlight";

const KINDS = {
  keyword: [tags.keyword],
  string: [tags.string, tags.regexp],
  literal: [tags.number, tags.bool, tags.null],
  comment: [tags.comment],
  call: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.typeName, tags.className],
};

/** Each has a class `syntax-KIND`, and a colour `--syntax-KIND`. */
export const SYNTAX_KINDS = Object.keys(KINDS);

export const highlighter = tagHighlighter(
  Object.entries(KINDS).map(([kind, tag]) => ({ tag, class: `syntax-${kind}` })),
);
