import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type { Config } from "../../shared/config.ts";
import { SetupError } from "../../shared/errors.ts";
import { nodeOnly } from "./system.ts";

const PROBE_TIMEOUT_MS = 20_000;

/** Whether commands and runners are started inside bubblewrap. */
export interface Confinement {
  readonly active: boolean;
  /** The path of bubblewrap, when active. */
  readonly bwrap?: string;
  /** Why `auto` could not confine. */
  readonly warning?: string;
  /** The arguments to put before a runner's own. bubblewrap then writes `{"child-pid": …}` to descriptor 3. */
  runnerPrefix(readable: string[]): string[];
}

const UNCONFINED: Confinement = { active: false, runnerPrefix: () => [] };

function findBwrap(): string | undefined {
  // npm puts a project's own programs on PATH, and a tool may be able to write there.
  const trusted = (folder: string) => isAbsolute(folder) && !folder.includes("node_modules");
  const folders = (process.env.PATH ?? "/usr/bin").split(delimiter).filter(trusted);
  return folders.map((folder) => join(folder, "bwrap")).find((path) => existsSync(path));
}

/** Being installed is not enough: containers and AppArmor often forbid the namespaces that it needs. */
function faultOf(bwrap: string): Promise<string | undefined> {
  const args = [...nodeOnly([]), process.execPath, "--version"];
  return new Promise((resolve) => {
    execFile(bwrap, args, { env: {}, timeout: PROBE_TIMEOUT_MS }, (error, _stdout, stderr) => {
      resolve(error ? stderr.trim() || `it ended with ${error.signal ?? error.code}` : undefined);
    });
  });
}

/** Tries bubblewrap once. Under `require`, a failure is a `SetupError`; under `auto`, a warning. */
export async function probeConfinement(mode: Config["confineCommands"]): Promise<Confinement> {
  if (mode === "off") return UNCONFINED;
  const bwrap = findBwrap();
  const fault = bwrap && (await faultOf(bwrap));
  if (bwrap && !fault) {
    return { active: true, bwrap, runnerPrefix: (readable) => [bwrap, ...nodeOnly(readable), "--info-fd", "3", "--"] };
  }
  const cause = bwrap
    ? `bubblewrap does not work here (${fault}). Allow it to create user namespaces`
    : "bubblewrap (bwrap) is not on PATH. Install it (Linux only)";
  if (mode === "require") {
    throw new SetupError(`--confine-commands=require cannot be met: ${cause}, or use --confine-commands=auto.`);
  }
  return {
    ...UNCONFINED,
    warning: `Commands and runners are not confined, so a command can do all that this account can: ${cause}, or accept this with --confine-commands=off.`,
  };
}
