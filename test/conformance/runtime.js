import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRuntime } from "../../dist/index.js";

const root = mkdtempSync(join(tmpdir(), "codemode-conformance-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));

/** A folder that is removed when this process exits. */
export const scratch = () => mkdtempSync(join(root, "folder-"));

export const startRuntime = (options) => createRuntime({ workspace: scratch(), dataDir: scratch(), ...options });
