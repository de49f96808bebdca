import { lstat, readlink, rename, rm, unlink } from "node:fs/promises";
import type { CheckedPath } from "../../../policy/types.ts";
import { systemCode } from "../../../shared/errors.ts";
import { chunksOf } from "./bytes.ts";
import { statOf, withEntry, withFile } from "./open.ts";
import { putFile, putLink } from "./replace.ts";

export function removeEntry(place: CheckedPath<"write">): Promise<void> {
  return withEntry(place, (entry) => rm(entry, { force: true }));
}

/** Moves a file, or a link itself, over whatever is at the destination. */
export function moveEntry(source: CheckedPath<"write">, destination: CheckedPath<"write">): Promise<void> {
  return withEntry(source, (from) =>
    withEntry(destination, async (to) => {
      const [moved, replaced] = await Promise.all([lstat(from), statOf(to)]);
      const sameFile = moved.ino === replaced?.ino && moved.dev === replaced.dev;
      // A rename between two hard links to one file does nothing.
      if (sameFile && moved.nlink > 1 && source.real.toLowerCase() !== destination.real.toLowerCase()) {
        return unlink(from);
      }
      try {
        await rename(from, to);
      } catch (error) {
        if (systemCode(error) !== "EXDEV") throw error;
        if (moved.isSymbolicLink()) await putLink(destination, await readlink(from));
        else await withFile(source, (file) => putFile(destination, { chunks: () => chunksOf(file), mode: moved.mode }));
        await unlink(from);
      }
    }),
  );
}
