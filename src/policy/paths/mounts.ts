import { dirname } from "node:path";
import { GIT_CONTROLS } from "./guards.ts";
import type { PathPolicy } from "./path-policy.ts";
import { child, entryAt, realPath } from "./real-path.ts";

export interface Mount {
  path: string;
  mode: "read" | "write" | "hidden";
}

function ancestorsOf(path: string): string[] {
  return path === "/" ? [] : [dirname(path), ...ancestorsOf(dirname(path))];
}

/** The controls of the repositories that a command is likely to meet. Where there is none, `git init` must work. */
function gitControls(folders: readonly string[]): string[] {
  return folders.flatMap((folder) => {
    const git = child(folder, ".git");
    const entry = entryAt(git);
    if (!entry) return [];
    if (entry.isFile()) return [git];
    const controls = GIT_CONTROLS.map((name) => realPath(child(git, name)));
    return controls.filter((path) => path.endsWith("/hooks") || entryAt(path));
  });
}

/** Every path at which the answer can change, with the same answer that a file tool would get there. */
export async function mountsFor(paths: PathPolicy, cwd: string): Promise<Mount[]> {
  const { layers, guards, sandboxes, workspace } = paths;
  const lists = layers.flatMap(({ rules }) => [rules.read, rules.write]);
  const expand = async (rules: typeof guards.fixed) => (await Promise.all(rules.map((rule) => rule.expand()))).flat();
  const granted = await expand(lists.flatMap(({ allow }) => allow ?? []));
  const restricted = await expand([...lists.flatMap(({ ask, deny }) => [...ask, ...deny]), ...guards.fixed]);
  const git = gitControls([...new Set([workspace, cwd, ...ancestorsOf(cwd), ...granted])]);
  const edges = new Set([...granted, ...restricted, ...sandboxes, ...git, guards.dataDir]);

  const modeOf = (path: string): Mount["mode"] => {
    const unread = paths.obstacle("read", path);
    // A mount cannot be write-only: a path granted for writing is visible, unless a rule restricts reading it.
    if (unread && (typeof unread === "string" || unread.effect !== "ungranted" || unread.layer.profile))
      return "hidden";
    if (paths.allows("write", path) && !isRestricted(paths, path)) return "write";
    return unread ? "hidden" : "read";
  };

  const modes = new Map<string, Mount["mode"]>();
  const inherited = (path: string) => modes.get(ancestorsOf(path).find((folder) => modes.has(folder)) ?? "");
  const explicit = new Set([...restricted, guards.dataDir]);
  for (const path of [...edges].sort()) {
    const mode = modeOf(path);
    const around = inherited(path);
    // A denied path outside every grant may still lie in the system folders that commands see.
    if (mode === around || (mode === "hidden" && !around && !(explicit.has(path) && isHidden(paths, path)))) continue;
    // A folder that is a mount point cannot be renamed, which would take the path out from under its rule.
    for (const folder of around === "write" ? ancestorsOf(path) : []) {
      if (modes.has(folder)) break;
      if (entryAt(folder)?.isDirectory()) modes.set(folder, "write");
    }
    modes.set(path, mode);
  }
  return [...modes].map(([path, mode]) => ({ path, mode })).sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Whether some layer denies or asks about reading it, even where another never granted it. */
function isRestricted({ layers }: PathPolicy, path: string): boolean {
  return layers.some(({ rules: { read } }) => [...read.deny, ...read.ask].some((rule) => rule.covers(path)));
}

function isHidden(paths: PathPolicy, path: string): boolean {
  return path === paths.guards.dataDir || (path !== "/" && isRestricted(paths, path));
}
