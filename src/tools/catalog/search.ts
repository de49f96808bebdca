import { isObject } from "../../shared/json.ts";
import type { Tool } from "../types.ts";

/** The tools that match, best first. */
export type Search = (query: string) => Tool[];

const QUERY_WORDS = 32;
const WORD_CHARS = 40;
const INDEXED_CHARS = 4000;

const STOP_WORDS = new Set("a an and by for from in is it mcp of on or that the this to with".split(" "));

/** "GitHub" gives itself and both its halves. Scripts written without spaces are matched by character. */
function words(text: string): string[] {
  const spaced = text.slice(0, INDEXED_CHARS).replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, " $& ");
  return (spaced.match(/[\p{L}\p{N}\p{M}]+/gu) ?? []).flatMap((word) => {
    const parts = word.split(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u);
    return parts.length > 1 ? [word, ...parts] : parts;
  });
}

/** Enough that "directories", "listing" and "created" meet "directory", "list" and "create". */
function stem(word: string): string | null {
  const lower = word.slice(0, WORD_CHARS).toLowerCase();
  if (STOP_WORDS.has(lower)) return null;
  return lower.replace(/(?<=..)ies$/, "y").replace(/(?<=...)(?:ing|ed|es|e|(?<!s)s)$/, "");
}

function fieldNames(tool: Tool): string {
  const { properties } = tool.input.jsonSchema();
  return isObject(properties) ? Object.keys(properties).join(" ") : "";
}

/** BM25 over names, descriptions and argument names, forgiving a typo or an unfinished word. */
export async function searchOver(tools: readonly Tool[]): Promise<Search> {
  const { default: MiniSearch } = await import("minisearch");
  const index = new MiniSearch({
    fields: ["name", "description", "fields"],
    tokenize: words,
    processTerm: stem,
    searchOptions: {
      boost: { name: 3, fields: 0.5 },
      tokenize: (query) => words(query).slice(0, QUERY_WORDS),
      prefix: (term) => term.length >= 3,
      fuzzy: (term) => term.length >= 5 && 1,
    },
  });
  const documents = tools.map((tool, id) => ({
    id,
    name: tool.name,
    description: tool.description,
    fields: fieldNames(tool),
  }));
  // In pieces, so that other runs go on meanwhile.
  await index.addAllAsync(documents, { chunkSize: 200 });
  return (query) =>
    index
      .search(query)
      .sort((a, b) => b.score - a.score || a.id - b.id)
      .flatMap(({ id }) => tools[id] ?? []);
}
