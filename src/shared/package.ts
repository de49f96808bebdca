import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { SetupError } from "./errors.ts";

/** A path in the installed package. This file is two folders deep in both src/ and dist/. */
export function packagePath(relative: string): string {
  return fileURLToPath(new URL(`../../${relative}`, import.meta.url));
}

/** In an application's bundle, the manifest two folders up is missing or another's, and so are the runner's files. */
function readVersion(): string {
  let cause: unknown;
  try {
    const manifest = JSON.parse(readFileSync(packagePath("package.json"), "utf8")) as { name: string; version: string };
    if (manifest.name === "codemode-runtime") return manifest.version;
  } catch (error) {
    cause = error;
  }
  throw new SetupError(
    "codemode-runtime cannot find its own files. It starts processes from them, so it cannot be bundled: mark it as external, and install it beside the bundle.",
    { cause },
  );
}

export const VERSION = readVersion();
