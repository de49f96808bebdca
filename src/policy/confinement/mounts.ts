import { upFrom, within } from "../paths/real-path.ts";
import type { CheckedCommand } from "../types.ts";

type Granted = Awaited<ReturnType<CheckedCommand["mounts"]>>[number];

/** How a command sees a subtree. A `private` one is an empty, writable folder that ends with the command. */
export interface Mount {
  readonly path: string;
  readonly mode: Granted["mode"] | "private";
}

/** A view of the file system, in which the nearest mount at or above a path decides. The rest is hidden. */
export class MountTable {
  readonly #modes = new Map<string, Mount["mode"]>();

  set(path: string, mode: Mount["mode"]): void {
    this.#modes.set(path, mode);
  }

  /** Sets the whole subtree, whatever was set below. */
  override(path: string, mode: Mount["mode"]): void {
    for (const earlier of this.#modes.keys()) if (within(path, earlier)) this.#modes.delete(earlier);
    this.set(path, mode);
  }

  has(path: string): boolean {
    return this.#modes.has(path);
  }

  modeOf(path: string): Mount["mode"] {
    for (const folder of upFrom(path)) {
      const mode = this.#modes.get(folder);
      if (mode) return mode;
    }
    return "hidden";
  }

  /** Whether the command finds the host's own file there. */
  shows(path: string): boolean {
    return isShown(this.modeOf(path));
  }

  /** Parents before their children. */
  list(): Mount[] {
    return Array.from(this.#modes, ([path, mode]) => ({ path, mode })).sort((a, b) => a.path.length - b.path.length);
  }
}

export function isShown(mode: Mount["mode"]): boolean {
  return mode === "read" || mode === "write";
}
