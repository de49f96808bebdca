import { closeSync, type Stats } from "node:fs";
import { isGitSettings } from "../paths/guards.ts";
import { entryAt, upFrom } from "../paths/real-path.ts";
import { isShown, type Mount, MountTable } from "./mounts.ts";
import { holdPlaceholder, isPlaceholder } from "./placeholders.ts";
import { openSource } from "./sources.ts";
import { holdWatch, watch } from "./watch.ts";

function statsOf(path: string): Stats | undefined {
  const stats = entryAt(path);
  return stats && isPlaceholder(path, stats) ? undefined : stats;
}

/** Turns mounts, parents first, into bubblewrap's arguments. */
export class Binds {
  /** What has been mounted so far. */
  readonly view = new MountTable();
  readonly descriptors: number[] = [];
  readonly #args: string[] = [];
  readonly #emptied: string[] = [];
  readonly #releases: (() => void)[] = [holdWatch()];
  readonly #installed: ReadonlySet<string>;
  readonly #firstDescriptor: number | undefined;

  /** With a `firstDescriptor`, all but the `installed` paths are mounted from descriptors, numbered from it. */
  constructor(installed: ReadonlySet<string>, firstDescriptor: number | undefined) {
    this.#installed = installed;
    this.#firstDescriptor = firstDescriptor;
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
    if (around === "write") this.#guard(path);
    // A link cannot be mounted on. What it leads to is seen under the rules of its own path.
    if (!stats || stats.isSymbolicLink()) return;
    if (mode !== "hidden") this.#bind(path, mode);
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
  #guard(target: string): void {
    const steps = [...upFrom(target)];
    const mounted = steps.findIndex((path) => this.view.has(path));
    for (const path of steps.slice(0, mounted).reverse()) {
      const stats = statsOf(path);
      if (stats?.isSymbolicLink() || (!stats && isGitSettings(path))) watch(path);
      else if (!stats) this.#reserve(path);
      else if (path === target) return;
      else if (stats.isDirectory()) {
        // A mount point can be neither renamed nor removed.
        this.#bind(path, "write");
        continue;
      } else this.#bind(path, "read");
      return;
    }
  }

  #bind(path: string, mode: "read" | "write"): void {
    const option = mode === "write" ? "--bind" : "--ro-bind";
    if (this.#firstDescriptor === undefined || this.#installed.has(path)) {
      this.#mount(path, mode, option, path, path);
      return;
    }
    const fd = openSource(path);
    this.#releases.push(() => closeSync(fd));
    this.#mount(path, mode, `${option}-fd`, String(this.#firstDescriptor + this.descriptors.length), path);
    this.descriptors.push(fd);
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
