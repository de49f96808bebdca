import { lstatSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { isShown, type Mount, MountTable, upFrom } from "./mounts.ts";
import { holdPlaceholder, isPlaceholder } from "./placeholders.ts";

function statsOf(path: string): Stats | undefined {
  try {
    const stats = lstatSync(path);
    return isPlaceholder(path, stats) ? undefined : stats;
  } catch {
    return undefined;
  }
}

/** Turns mounts, parents first, into bubblewrap's arguments. */
export class Binds {
  /** What has been mounted so far. */
  readonly view = new MountTable();
  readonly #args: string[] = [];
  readonly #emptied: string[] = [];
  readonly #releases: (() => void)[] = [];

  constructor() {
    this.#addKernelFolders();
  }

  add({ path, mode }: Mount): void {
    const around = this.view.modeOf(path);
    if (mode === "private") {
      if (!isShown(around) || statsOf(path)?.isDirectory()) this.#mount(path, mode, "--tmpfs", path);
      return;
    }
    if (mode === around || (mode === "hidden" && !isShown(around))) return;
    const stats = statsOf(path);
    if (around === "write") this.#guard(path, stats);
    // A link cannot be mounted on. What it leads to is seen under the rules of its own path.
    if (!stats || stats.isSymbolicLink()) return;
    if (mode !== "hidden") this.#mount(path, mode, mode === "write" ? "--bind" : "--ro-bind", path, path);
    else if (stats.isDirectory()) this.#empty(path);
    // Opening this fails, where an empty file would be taken for the real one and perhaps committed.
    else this.#mount(path, mode, "--ro-bind", "/dev/null", path);
  }

  /** `extra` may still create files in the folders that are then made read-only. */
  finish(extra: string[]): string[] {
    const sealed = this.view.has("/") ? this.#emptied : [...this.#emptied, "/"];
    return [...this.#args, ...extra, ...sealed.flatMap((path) => ["--remount-ro", path])];
  }

  /** Call once every process of the sandbox has ended. */
  release(): void {
    for (const release of this.#releases.splice(0)) release();
  }

  /** Keeps a path in a writable tree from being created, or from being swapped by renaming a folder above it. */
  #guard(target: string, exists: Stats | undefined): void {
    const steps = [...upFrom(exists ? dirname(target) : target)];
    const mounted = steps.findIndex((path) => this.view.has(path));
    for (const path of steps.slice(0, mounted).reverse()) {
      const stats = statsOf(path);
      if (stats?.isDirectory()) {
        // A mount point can be neither renamed nor removed.
        this.#mount(path, "write", "--bind", path, path);
        continue;
      }
      if (!stats) this.#reserve(path);
      else if (!stats.isSymbolicLink()) this.#mount(path, "read", "--ro-bind", path, path);
      return;
    }
  }

  #reserve(path: string): void {
    const release = holdPlaceholder(path);
    if (!release) return;
    this.#releases.push(release);
    this.#empty(path);
  }

  #empty(path: string): void {
    this.#mount(path, "hidden", "--tmpfs", path);
    this.#emptied.push(path);
  }

  #mount(path: string, mode: Mount["mode"], ...args: string[]): void {
    this.view.set(path, mode);
    this.#args.push(...args);
    if (path === "/") this.#addKernelFolders();
  }

  #addKernelFolders(): void {
    this.#args.push("--proc", "/proc", "--dev", "/dev");
    for (const path of ["/proc", "/dev"]) this.view.set(path, "private");
  }
}
