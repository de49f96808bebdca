import { accessSync, constants, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { expandHome } from "../paths/path-rule.ts";
import { child, realPath, startingAt, within } from "../paths/real-path.ts";

/** One entry of a list of programs: `*`, a name to find on PATH, or a path. */
export class ProgramRule {
  readonly entry: string;
  /** For a path: as written, and where it led at first. */
  readonly file: { path: string; real: string } | undefined;

  constructor(entry: string, workspace: string) {
    this.entry = entry;
    const path = entry.includes("/") ? startingAt(workspace, expandHome(entry)) : undefined;
    this.file = path === undefined ? undefined : { path, real: realPath(path) };
  }
}

function isExecutable(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * The folders of the service's PATH. A relative one would be wherever the command runs, so it does not count. The
 * workspace's own come last: `npx` puts them first, where a tool could plant a `node` to be run unconfined.
 */
export function pathFolders(workspace: string): string[] {
  const inWorkspace = (folder: string) => Number(within(workspace, folder) || within(workspace, realPath(folder)));
  const folders = (process.env.PATH ?? "/usr/local/bin:/usr/bin:/bin")
    .split(":")
    .filter((folder) => isAbsolute(folder));
  return folders.sort((a, b) => inWorkspace(a) - inWorkspace(b));
}

export function findProgram(name: string, folders: readonly string[]): string | undefined {
  return folders.map((folder) => child(folder, name)).find(isExecutable);
}
