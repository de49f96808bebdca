import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime } from "../../dist/index.js";

/** A folder that is removed when this process exits. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "codemode-conformance-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const startRuntime = (options) => createRuntime({ workspace: scratch(), dataDir: scratch(), ...options });
