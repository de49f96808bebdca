import type { Stats } from "node:fs";
import { lstat, opendir } from "node:fs/promises";
import { dirname, join, relative, sep } from "node:path";
import type { Access } from "../../policy/types.ts";
import { ToolError } from "../../shared/errors.ts";
import { isMissing } from "./disk/errors.ts";
import { type Place, statOf, withFolder } from "./disk/open.ts";

const NAMES_COMPARED = 20_000;
const SIMILAR_SHOWN = 5;
const LISTED = 30;

/** What is left of a name once case, accents and the kinds of space, quote and dash are set aside. */
function plain(name: string): string {
  if (/^[ -~]*$/.test(name)) return name.toLowerCase();
  const bare = name.normalize("NFKD").replace(/[\p{M}\p{Cf}]/gu, "");
  return bare
    .replace(/\s/g, " ")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/\p{Pd}/gu, "-")
    .toLowerCase();
}

/** Two swapped letters count as two edits, though they are one slip. */
const letters = (name: string) => [...name].sort().join("");

const stem = (name: string) => name.replace(/(?<=.)\.[^.]*$/, "");

/** Escapes as well, where a name has characters that cannot be told from others by eye. */
function spelled(path: string): string {
  const quoted = JSON.stringify(path);
  if (!/[\p{M}\p{Cf}]|[^\S ]/u.test(path)) return quoted;
  const escaped = quoted.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `${quoted} (type it as ${escaped})`;
}

async function nearestFolder(real: string): Promise<string> {
  const folder = dirname(real);
  return (await statOf(folder).catch(() => undefined))?.isDirectory() ? folder : nearestFolder(folder);
}

async function namesIn(place: Place, folder: string, access: Access): Promise<Map<string, { isFolder: boolean }>> {
  const names = new Map<string, { isFolder: boolean }>();
  const list = async (held: string) => {
    for await (const entry of await opendir(held, { bufferSize: 256 })) {
      if (access.canRead(join(folder, entry.name))) names.set(entry.name, { isFolder: entry.isDirectory() });
      if (names.size >= NAMES_COMPARED) break;
    }
  };
  // Help is a courtesy: without it, the error is still right.
  await withFolder(place, folder, list).catch(() => {});
  return names;
}

async function similarNames(typed: string, names: Iterable<string>): Promise<string[]> {
  const { distance } = await import("fastest-levenshtein");
  const wanted = plain(typed);
  const tolerance = Math.min(3, Math.floor(stem(wanted).length / 2));
  const scored: { name: string; edits: number }[] = [];
  for (const name of names) {
    const candidate = plain(name);
    const edits = Math.abs(candidate.length - wanted.length) > tolerance ? Infinity : distance(wanted, candidate);
    if (edits <= tolerance) scored.push({ name, edits });
    else if (stem(candidate) === stem(wanted) || (edits === 2 && letters(candidate) === letters(wanted)))
      scored.push({ name, edits: 1 });
  }
  scored.sort((a, b) => a.edits - b.edits || (a.name < b.name ? -1 : 1));
  return scored.slice(0, SIMILAR_SHOWN).map(({ name }) => name);
}

/** The error for a path that does not exist. It offers similar names, or else lists the nearest folder. */
export async function notFound(place: Place, access: Access): Promise<ToolError> {
  const folder = await nearestFolder(place.real);
  const [typed = "", ...rest] = relative(folder, place.real).split(sep);
  const names = await namesIn(place, folder, access);
  const fault = `${place.shown} does not exist.`;
  const candidates = [...names].filter(([, { isFolder }]) => isFolder || rest.length === 0).map(([name]) => name);
  const similar = (await similarNames(typed, candidates)).map((name) => access.show(join(folder, name, ...rest)));
  if (names.has(typed) && typed.includes("\ufffd")) {
    const remedy = "Rename it with a command, matching those bytes with a wildcard.";
    return new ToolError("not_found", `${place.shown} has bytes in its name that are not UTF-8. ${remedy}`);
  }
  if (similar.length > 0) {
    return new ToolError("not_found", `${fault} Did you mean ${similar.map(spelled).join(" or ")}?`, { similar });
  }
  const listed = [...names].map(([name, { isFolder }]) => (isFolder ? `${name}/` : name)).sort();
  const more = listed.length > LISTED ? ", and more" : "";
  const holds = listed.length > 0 ? `holds ${listed.slice(0, LISTED).join(", ")}${more}` : "has nothing to list";
  return new ToolError("not_found", `${fault} The nearest folder, ${JSON.stringify(access.show(folder))}, ${holds}.`);
}

/** What is at a place that must exist, a link being itself. */
export function requireExisting(place: Place, access: Access): Promise<Stats> {
  return lstat(place.real).catch(async (error) => {
    throw isMissing(error) ? await notFound(place, access) : error;
  });
}
