import { readdirSync, readlinkSync } from "node:fs";
import { vi } from "vitest";
import { probeConfinement } from "../../../src/policy/confinement/index.ts";

const { active, warning } = await probeConfinement(process.env.CI ? "require" : "auto");
if (!active) console.warn(`Skipping the tests of confined commands. ${warning}`);

export const canConfine = active;

/** The values of `confineCommands` to test under. */
export const MODES = canConfine ? ["require", "off"] : ["off"];

export const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

/** The live processes that work in a folder, inside a sandbox or not. */
export function processesIn(folder) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readlinkSync(`/proc/${pid}/cwd`) === folder;
    } catch {
      return false;
    }
  });
}
