import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { tempDir } from "./runtime.ts";

const TSC = fileURLToPath(new URL("../../node_modules/typescript/bin/tsc", import.meta.url));

/** What the real compiler says of some files, given as `{ "a.ts": text }`. Empty if they pass. */
export function typeErrors(files) {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    target: "es2024",
    module: "esnext",
    lib: ["es2024"],
    types: [],
  };
  const cwd = tempDir({ ...files, "tsconfig.json": JSON.stringify({ compilerOptions }) });
  const { stdout, stderr, status } = spawnSync(process.execPath, [TSC, "--pretty", "false"], { cwd, encoding: "utf8" });
  return status === 0 ? "" : stdout + stderr || `tsc ended with ${status}`;
}
