import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import type { Settings } from "../shared/config.ts";
import { SetupError } from "../shared/errors.ts";
import { formatPath, isObject } from "../shared/json.ts";
import { settingsSchema } from "./schema.ts";

type Path = readonly PropertyKey[];

export interface Mistake {
  path: Path;
  message: string;
  /** The key is at fault, not its value. */
  key?: boolean;
}

const MAX_SHOWN = 10;

function suggest(word: string, known: readonly string[]): string {
  if (known.length === 0) return "There are none.";
  const nearest = closest(word, known);
  const near = distance(word.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, word.length / 3);
  return near ? `Did you mean "${nearest}"?` : `Choose from: ${known.join(", ")}.`;
}

/** Words the faults of strict objects while their schema is at hand. */
const wording: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
    return Object.keys(issue.inst.shape).join(" ");
  }
  return issue.code === "invalid_type" && issue.input === undefined ? "It is required." : undefined;
};

function mistakesOf(issue: z.core.$ZodIssue, parent: Path): Mistake[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    const known = issue.message.split(" ").filter((key) => key !== "$schema");
    return issue.keys.map((key) => ({
      path: [...path, key],
      key: true,
      message: `Unknown key. ${suggest(key, known)}`,
    }));
  }
  if (issue.code !== "invalid_union" || issue.errors.length === 0) {
    return [{ path, message: issue.message.replace(/^Invalid input: e/, "E").replace(/(?<![.?])$/, ".") }];
  }
  // Report the alternative that the value came nearest to, if it has the type of any.
  const entered = issue.errors.filter((issues) => issues.every((inner) => inner.path.length > 0));
  const [nearest] = entered.sort((a, b) => a.length - b.length);
  if (nearest) return nearest.flatMap((inner) => mistakesOf(inner, path));
  const types = issue.errors.flat().flatMap((inner) => (inner.code === "invalid_type" ? inner.expected : []));
  return [{ path, message: `Expected ${[...new Set(types)].join(" or ")}.` }];
}

/** What the shape alone cannot tell. */
function referenceMistakes({ tokens = [], profiles = {} }: Settings): Mistake[] {
  return tokens.flatMap(({ name, env, profile }, index) => {
    const found: Mistake[] = [];
    const add = (key: string, message: string) => found.push({ path: ["tokens", index, key], message });
    const earlier = tokens.slice(0, index);
    if (earlier.some((token) => token.name === name)) add("name", `Another token is already named "${name}".`);
    if (earlier.some((token) => token.env === env)) add("env", `Another token is already read from ${env}.`);
    if (profile !== undefined && !Object.hasOwn(profiles, profile)) {
      add("profile", `There is no profile "${profile}". ${suggest(profile, Object.keys(profiles))}`);
    }
    return found;
  });
}

/** A key that is set to undefined counts as left out, so it never overrides a default. */
function withoutUndefined(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutUndefined);
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(kept.map(([key, item]) => [key, withoutUndefined(item)]));
}

/** `locate` says where a mistake is, as "file:line:column". */
export function validateSettings(value: unknown, locate?: (mistake: Mistake) => string): Settings {
  const { data, error } = settingsSchema.safeParse(withoutUndefined(value), { error: wording });
  const { $schema: _, ...settings } = data ?? {};
  const mistakes = error?.issues.flatMap((issue) => mistakesOf(issue, [])) ?? referenceMistakes(settings as Settings);
  if (mistakes.length === 0) return settings as Settings;
  const lines = mistakes.slice(0, MAX_SHOWN).map((mistake) => {
    const line = `${formatPath("", mistake.path) || "config"}: ${mistake.message}`;
    return locate ? `${locate(mistake)}: ${line}` : line;
  });
  if (mistakes.length > MAX_SHOWN) lines.push(`And ${mistakes.length - MAX_SHOWN} more.`);
  throw new SetupError(lines.join("\n"));
}
