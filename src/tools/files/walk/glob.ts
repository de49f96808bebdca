// Globs become RE2 expressions, which match in linear time. Braces become alternatives, so they never multiply.
import type { RE2JS } from "re2js";
import { messageOf, ToolError } from "../../../shared/errors.ts";

export const LONGEST_GLOB = 1024;
const MOST_NUMBERS = 1000;

export interface Glob {
  /** Takes a path below the folder that is searched. */
  matches(path: string): boolean;
  /** An ending that every match has, such as ".ts". */
  suffix: string | undefined;
}

/** A character as both RE2 and ripgrep take it literally, in a class or outside. */
export function quoted(character: string): string {
  return /^[A-Za-z0-9]$/.test(character) ? character : `\\x{${character.codePointAt(0)?.toString(16)}}`;
}

export const quotedText = (text: string) => Array.from(text, quoted).join("");

function badGlob(glob: string, fault: string): ToolError {
  return new ToolError("invalid_arguments", `The glob ${JSON.stringify(glob.slice(0, 200))} ${fault}`);
}

/** Brackets also match themselves, for names such as "[id].tsx". */
function characterClass(source: string): string {
  const negated = /^\[[!^]/.test(source);
  const items = source.slice(negated ? 2 : 1, -1).matchAll(/(\[:[a-z]+:\])|\\?(.)(?:-\\?(.))?/gsu);
  const members = Array.from(items, ([, named, low = "", high = low]) => {
    return named ?? (low < high ? `${quoted(low)}-${quoted(high)}` : quoted(low));
  });
  return `(?:[${negated ? "^/" : ""}${members.join("")}]|${quotedText(source)})`;
}

function numbers(from: string, to: string): string {
  const [low, high] = [Math.min(Number(from), Number(to)), Math.max(Number(from), Number(to))];
  const width = from.startsWith("0") ? from.length : 0;
  return `(?:${Array.from({ length: high - low + 1 }, (_, step) => `${low + step}`.padStart(width, "0")).join("|")})`;
}

const TOKEN =
  /\\.|(?<deep>(?<=^|[/{,])\*\*(?:\/|(?=$|[,}])))|[@?+*!]\(|\*+|\[[!^]?\]?(?:\[:[a-z]+:\]|[^\]/[]|\[(?!:))*\]|\{\d+\.\.\d+\}|./gsu;

interface Group {
  opener: string;
  choices: string[];
  /** What had been translated before it. */
  outer: string;
}

/** `plain` is the syntax of .gitignore, which has no braces or groups. */
function translate(glob: string, plain: boolean): string {
  const groups: Group[] = [];
  let source = "";
  let numbersLeft = MOST_NUMBERS;
  for (const { 0: token, groups: kinds } of glob.matchAll(TOKEN)) {
    const group = groups.at(-1);
    const [separator, closer] = group?.opener === "{" ? ",}" : "|)";
    const [, from, to] = (!plain && /^\{(\d+)\.\.(\d+)\}$/.exec(token)) || [];
    if (kinds?.deep) source += token === "**" ? ".*" : "(?:.*/)?";
    else if (from && to) {
      numbersLeft -= Math.abs(Number(to) - Number(from));
      if (!(numbersLeft >= 0)) throw badGlob(glob, `counts through more than ${MOST_NUMBERS} numbers. Use "*".`);
      source += numbers(from, to);
    } else if (!plain && /^(?:\{|[@?+*!]\()$/.test(token)) {
      if (token === "!(") throw badGlob(glob, 'uses "!(…)", which is not supported. Filter the results instead.');
      groups.push({ opener: token, choices: [], outer: source });
      source = "";
    } else if (group && token === separator) {
      group.choices.push(source);
      source = "";
    } else if (group && token === closer) {
      const repeat = "?+*".includes(group.opener.charAt(0)) ? group.opener.charAt(0) : "";
      const lone = group.opener === "{" && group.choices.length === 0;
      source = group.outer + (lone ? `\\{${source}\\}` : `(?:${[...group.choices, source].join("|")})${repeat}`);
      groups.pop();
    } else source += wildcard(token);
  }
  if (groups.length > 0) throw badGlob(glob, `never closes its "${groups[0]?.opener}". For the character, add a "\\".`);
  return source;
}

function wildcard(token: string): string {
  if (token.startsWith("*")) return `[^/]*${quotedText(token.replaceAll("*", ""))}`;
  if (token.startsWith("?")) return `[^/]${quotedText(token.slice(1))}`;
  if (token.length > 2 && token.startsWith("[")) return characterClass(token);
  return quotedText(token.length > 1 && token.startsWith("\\") ? token.slice(1) : token);
}

/** A glob with no slash matches a name at any depth. An accent matches whether it is composed or not. */
export async function compileGlob(glob: string, { plain = false } = {}): Promise<Glob> {
  const { RE2JS } = await import("re2js");
  const source = translate(glob.normalize().replace(/^(?:\.?\/)+/, ""), plain);
  let expression: RE2JS;
  try {
    expression = RE2JS.compile(`(?s)${source}`);
  } catch (error) {
    throw badGlob(glob, `cannot be used: ${messageOf(error).slice(0, 200)}.`);
  }
  const anchored = glob.includes("/");
  return {
    matches: (path) => expression.testExact((anchored ? path : path.slice(path.lastIndexOf("/") + 1)).normalize()),
    suffix: /\.\w+$/.exec(glob)?.[0],
  };
}

/** A glob from a call, for paths below `root`. A leading "!" selects what does not match. */
export async function selection(glob: string, root: string): Promise<Glob> {
  // Models write "*.ts,*.js" for a choice. Taken as one name, it would find nothing and say nothing.
  if (/^(?:\*\.[\w.]+, ?)+\*\.[\w.]+$/.test(glob)) return compileGlob(`{${glob.replaceAll(" ", "")}}`);
  const negated = /^!(?!\()/.test(glob);
  const typed = negated ? glob.slice(1) : glob;
  const below = typed.startsWith(`${root}/`) ? `.${typed.slice(root.length)}` : typed;
  if (/^(?:\/|~\/|\.\.\/)/.test(below)) {
    throw badGlob(glob, "leaves the folder that is searched. Put the folder in `path`, and the rest in the glob.");
  }
  const compiled = await compileGlob(below.endsWith("/") ? `${below}**` : below);
  return negated ? { matches: (path) => !compiled.matches(path), suffix: undefined } : compiled;
}
