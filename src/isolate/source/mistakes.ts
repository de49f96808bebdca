// The engine's errors carry no codes, so its messages are all there is to go by. A miss costs only a hint.
import { closest, distance } from "fastest-levenshtein";
import { substituteForGlobal, substituteForModule } from "./substitutes.ts";

/** The program, split where it failed. */
export interface Site {
  code: string;
  /** The failing line up to the place, and the text from there on. */
  before: string;
  rest: string;
  tools: () => string[];
}

type Advice = (site: Site, ...captured: string[]) => string | undefined;

const GLOBALS = ["tools", "console", "store", "load", "searchTools", "describeTool", "ALL_TOOLS", "JSON", "Promise"];
const NAME = /[A-Za-z_$][\w$]{0,63}/g;
const LIST_METHODS = /^(?:map|filter|forEach|reduce|flatMap|find|some|every|sort|slice|join|push)$/;
const STRING_METHODS = /^(?:split|trim|match|matchAll|replace|replaceAll|includes|startsWith|substring|toLowerCase)$/;
const FOREIGN_METHODS: Readonly<Record<string, string>> = {
  append: "push(x)",
  extend: "push(...items)",
  strip: "trim()",
  lower: "toLowerCase()",
  upper: "toUpperCase()",
  startswith: "startsWith(s)",
  endswith: "endsWith(s)",
  splitlines: 'split("\\n")',
  contains: "includes(x)",
  items: "Object.entries(x)",
  keys: "Object.keys(x)",
  values: "Object.values(x)",
  entries: "Object.entries(x)",
};

function nearest(name: string, candidates: string[]): string | undefined {
  if (name.length < 3 || name.length > 64 || candidates.length === 0) return undefined;
  const best = closest(name, candidates);
  return distance(name.toLowerCase(), best.toLowerCase()) <= (name.length > 5 ? 2 : 1) ? best : undefined;
}

/** What a variable was last set to before the failure: whether it was awaited, and the start of the expression. */
function sourceOf(name: string, { code, rest }: Site): { awaited: boolean; value: string } | undefined {
  if (!/^[\w$]{1,64}$/.test(name)) return undefined;
  const assignment = new RegExp(
    `(?<![\\w$.])${name.replaceAll("$", "\\$")}(?:: [^=\\n]{1,80})? ?= ?(await )?(?![=>])(?=(.{1,200}))`,
    "g",
  );
  const found = [...code.matchAll(assignment)].findLast(({ index }) => index < code.length - rest.length);
  return found && { awaited: found[1] !== undefined, value: found[2] ?? "" };
}

function missingAwait(subject: string, site: Site): string | undefined {
  const call = /^(tools\.[\w$]+)\(\.\.\.\)$/.exec(subject)?.[1];
  if (call) return `Await the call before using its result, in parentheses: (await ${call}(…)).field`;
  const source = sourceOf(subject, site);
  if (!source) return undefined;
  if (/^[\w$.]+\.map\(\s*async\b/.test(source.value)) {
    return `${subject} is a list of promises. Write: ${subject} = await Promise.all(….map(async …))`;
  }
  const callee = /^(tools\.[\w$]+|Promise\.all\w*|[\w$]+)\(/.exec(source.value)?.[1];
  if (source.awaited || !callee) return undefined;
  const isAsync =
    callee.includes(".") || site.code.includes(`async function ${callee}(`) || site.code.includes(`${callee} = async`);
  return isAsync ? `${subject} is a promise. Add await: ${subject} = await ${callee}(…)` : undefined;
}

/** How to learn the real shape of a value. */
function inspect(subject: string, site: Site): string {
  const source = sourceOf(/^[\w$]*/.exec(subject)?.[0] ?? "", site);
  const tool = /^tools\.([\w$]+)\(/.exec(source?.value ?? "")?.[1];
  if (tool) return `describeTool("${tool}") shows what tools.${tool} returns.`;
  return /^[\w$.]+$/.test(subject) ? `Print ${subject} to see what it holds.` : "Print the value to see what it holds.";
}

const notDefined: Advice = (site, name = "") => {
  const granted = site.tools();
  if (name === "await") return "await is used in a function that is not async. Put async before that function.";
  if (granted.includes(name)) return `Tools are methods of \`tools\`: await tools.${name}({ … })`;
  const specifier = name === "require" && /require\s*\(\s*["'`]([^"'`]{1,200})/.exec(site.rest.slice(0, 300))?.[1];
  if (specifier) return substituteForModule(specifier, granted);
  const member = /^[\w$]+\.([\w$]+)(?:\.([\w$]+))?/
    .exec(site.rest)
    ?.slice(1)
    .find((word) => granted.includes(word));
  if (name === "process" && /^process\.(?:exit|stdout|stderr)/.test(site.rest)) {
    return "Print with console.log, end with exit() or return, and fail with throw.";
  }
  const substitute = substituteForGlobal(name, granted);
  if (substitute) return substitute;
  if (member) return `Tools are methods of \`tools\`: await tools.${member}({ … })`;
  const tool = nearest(name.replace(/(?<=[a-z])[A-Z]/g, (letter) => `_${letter}`).toLowerCase(), granted);
  if (tool && site.rest.startsWith(`${name}(`)) return `Did you mean await tools.${tool}({ … })?`;
  const declared = [...site.code.matchAll(/\b(?:const|let|var|function|class) ([^=(;\n]{1,200})/g)].flatMap(
    ([, names = ""]) => names.match(NAME) ?? [],
  );
  if (declared.includes(name)) return `${name} is declared in another block. Declare it with let, outside that block.`;
  const similar = nearest(name, [...new Set([...declared, ...GLOBALS])]);
  if (similar) return `Did you mean ${similar}?`;
  return `Declare ${name} first. Variables do not outlive a run: keep one with store(key, value), and get it back with load(key).`;
};

const notAFunction: Advice = (site, callee = "") => {
  if (callee === '""') return "Send the program alone, with at most one Markdown fence around it.";
  const dot = callee.lastIndexOf(".");
  const [subject, method] = [callee.slice(0, Math.max(0, dot)), callee.slice(dot + 1)];
  if (/^(?:text|print|image|exit|store|load)$/.test(callee))
    return `The program's own ${callee} hides the global one. Rename the variable.`;
  if (callee.endsWith(")")) return "If the next line starts with ( or [, end the line before it with a semicolon.";
  if (subject === "") return undefined;
  if (subject === "store" || subject === "load") return "The store is two functions: store(key, value) and load(key).";
  if (subject === "crypto" || subject.startsWith("crypto.")) return substituteForGlobal("crypto", []);
  if (/^tools(?:\.[\w$]+)?$/.test(subject)) return "Call a tool as tools.name({ … }). ALL_TOOLS lists the names.";
  if (/^(?:then|catch|finally)$/.test(method))
    return `${subject} is not a promise. Use its value directly, with try/catch for errors.`;
  const unawaited = missingAwait(subject, site);
  if (unawaited) return unawaited;
  if (method === "json" || method === "text")
    return `A tool's result is data already, not a Response. ${inspect(subject, site)}`;
  if (Object.hasOwn(FOREIGN_METHODS, method)) return `In JavaScript, use ${FOREIGN_METHODS[method]}.`;
  const expected = LIST_METHODS.test(method)
    ? "is not an array"
    : STRING_METHODS.test(method)
      ? "is not a string"
      : `has no method ${method}`;
  return `${subject} ${expected}. ${inspect(subject, site)}`;
};

const notIterable: Advice = (site, subject = "") => {
  const called = /^(tools\.[\w$]+)\b/.exec(subject)?.[1];
  if (called)
    return `Add await before ${called}(…). If it has one, describeTool shows which field of the result is the list.`;
  if (/^(?:all|allSettled|race|any)\(/.test(site.rest)) return "Pass one array: Promise.all([a, b]).";
  return (
    missingAwait(subject, site) ?? `It is not an array; for an object, use Object.entries(x). ${inspect(subject, site)}`
  );
};

/** The expression whose field is read at the end of a text: `a.b[0]` in `x = a.b[0].`. */
function chainEnding(text: string): string {
  const chain = text.replace(/\??\.?$/, "");
  let start = chain.length;
  for (let depth = 0; start > 0; start--) {
    const character = chain[start - 1] ?? "";
    if (")]".includes(character)) depth++;
    else if (depth > 0 && "([".includes(character)) depth--;
    else if (depth === 0 && !/[\w$.?]/.test(character)) break;
  }
  return chain.slice(start).replace(/^[.?]+/, "");
}

const readOfNothing: Advice = (site, nothing = "") => {
  const chain = chainEnding(site.before.slice(-200));
  const root = /^[\w$]*/.exec(chain)?.[0] ?? "";
  const unawaited =
    chain !== root && missingAwait(/^tools\.[\w$]+\(/.test(chain) ? `${chain.split("(")[0]}(...)` : root, site);
  if (unawaited) return unawaited;
  const value = chain === root ? (sourceOf(root, site)?.value ?? "") : chain;
  if (value.startsWith("load("))
    return "load gives undefined for a key that this session has not stored. Give it a default: load(key) ?? {}";
  if (nothing === "null" && /\.(?:match|exec)\(/.test(value))
    return "The pattern did not match. Check for null first, or use ?.[1]";
  const parent = chain.replace(/(?:\.[\w$]+|\[[^[\]]*\])$/, "");
  return `${root ? chain : "The value before it"} is ${nothing}. ${chain === root ? "Check where it is set." : inspect(parent, site)} Use ?. where a value may be absent.`;
};

const MISTAKES: [RegExp, Advice][] = [
  [
    /Identifier '.+' has already been declared/,
    () => "Give this one another name, or declare it once with let and assign to it.",
  ],
  [/^ReferenceError: (\S+) is not defined/, notDefined],
  [
    /^ReferenceError: Cannot access '(.+)' before init/,
    (_, name) =>
      `A const or let named ${name} is used before it is set, and hides any outer ${name}. Move it up, or rename it.`,
  ],
  [
    /^TypeError: (.+?) is not a function or its return value is not (?:async )?iterable/,
    (site, callee = "") => (callee.startsWith("tools.") ? notIterable(site, callee) : notAFunction(site, callee)),
  ],
  [/^TypeError: (.+) is not a function/, notAFunction],
  [/^TypeError: (.+?) is not (?:async )?iterable/, notIterable],
  [/^TypeError: Cannot (?:read|set) properties of (undefined|null)/, readOfNothing],
  [
    /^TypeError: Cannot destructure .* as it is (undefined|null)/,
    (_, nothing) => `The value is ${nothing}. Check where it comes from, or give it a default with ?? {}`,
  ],
  [
    /^TypeError: Cannot convert undefined or null to object/,
    () => "The argument is undefined or null. Print what it comes from, or give it a default with ?? {}",
  ],
  [/^TypeError: Assignment to constant/, () => "Declare it with let instead of const."],
  [
    /^TypeError: Converting circular/,
    () => "console.log prints cycles. For JSON, copy only the fields that are needed.",
  ],
  [/^TypeError: .*BigInt/, () => "Convert it first, with Number(x), String(x) or BigInt(x)."],
  [
    /^TypeError: Invalid URL/,
    () => "Give a whole address with its scheme, or a base: new URL(path, base). URL.canParse(text) checks one.",
  ],
  [
    /^SyntaxError: .*\[object Promise\]/,
    () => "JSON.parse was given a promise. Add await: JSON.parse(await tools.name({ … }))",
  ],
  [
    /^SyntaxError: .*\[object Obj/,
    () =>
      "The value is parsed already: tools and load give data, not JSON text. Drop JSON.parse, or parse only the field that holds text.",
  ],
  [
    /^SyntaxError: "undefined" is not valid JSON/,
    () => "JSON.parse was given undefined. Print the value that the text was taken from.",
  ],
  [
    /^SyntaxError: .*JSON/s,
    () =>
      "The text is not JSON: it may be empty, cut short, or have comments. Print its start, or catch the error for each item.",
  ],
  [
    /^SyntaxError: Invalid regular expression/,
    () =>
      'To match text as it is, use includes(text) or new RegExp(RegExp.escape(text)). Flags go last: new RegExp(pattern, "i").',
  ],
  [
    /^RangeError: Maximum call stack/,
    ({ before, rest }) =>
      (before + rest.slice(0, 80)).includes("(...")
        ? "Spreading a long list into a call fills the stack. Use a loop, reduce or concat."
        : "A recursion never ends, or goes too deep. Check its base case, or use a loop with a list of work to do.",
  ],
  [
    /^RangeError: Invalid (?:string|array) length/,
    () => "It grew too large, or its length is not a whole number. Check that the loop ends, and work in pieces.",
  ],
  [/^RangeError: Invalid time value/, () => "The date could not be parsed. Print its text; ISO 8601 always works."],
];

export function adviseOnMistake(message: string, site: Site): string | undefined {
  for (const [pattern, advice] of MISTAKES) {
    const found = pattern.exec(message.slice(0, 500));
    if (found) return advice(site, ...found.slice(1));
  }
  return undefined;
}
