import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import type { Readable } from "node:stream";
import { messageOf, ToolError } from "../../../shared/errors.ts";
import { Gate } from "../../../shared/gate.ts";
import { killWithThisProcess } from "../../../shared/reaper.ts";
import { explained } from "../disk/errors.ts";
import type { Place } from "../disk/open.ts";

/** Each search uses every core, so more at once would only take memory. */
const searches = new Gate(Math.max(4, availableParallelism()));

/** Waits for a turn to search below `root`. System errors come out as tool errors. */
export function searching<Result>(root: Place, signal: AbortSignal, job: () => Promise<Result>): Promise<Result> {
  return searches.run(job, signal).catch((error) => Promise.reject(explained(error, root.shown)));
}

/** A search this long is tied to the life of the service. Doing so costs a process, which a short one is not worth. */
const LONG_SEARCH_MS = 1000;

export interface Search {
  args: string[];
  /** A held folder to search in, or the descriptor of one file. */
  subject: string | number;
  signal: AbortSignal;
  consume(output: Buffer): Promise<void>;
}

/** Runs ripgrep to its end. Returns its complaint if it refused the arguments; files that it cannot read are skipped. */
export async function ripgrep({ args, subject, signal, consume }: Search): Promise<string | undefined> {
  const { rgPath } = await import("@vscode/ripgrep").catch((error) => {
    throw new ToolError("unavailable", `ripgrep is not installed: ${messageOf(error)}`);
  });
  signal.throwIfAborted();
  const child = spawn(rgPath, ["--no-config", "--no-messages", "--no-ignore-messages", "--null", ...args], {
    cwd: typeof subject === "string" ? subject : "/",
    stdio: [typeof subject === "number" ? subject : "ignore", "pipe", "pipe"],
    env: {},
    detached: true,
    signal,
    killSignal: "SIGKILL",
  });
  let failure: unknown;
  let complaint = "";
  child.on("error", (error) => (failure ??= error));
  child.stderr?.setEncoding("utf8").on("data", (text) => (complaint = (complaint + text).slice(-2000)));
  const closed = new Promise((resolve) => child.on("close", resolve));
  let forget: (() => void) | undefined;
  const watch = setTimeout(() => (forget = child.pid ? killWithThisProcess(child.pid) : undefined), LONG_SEARCH_MS);
  try {
    for await (const output of (child.stdout as Readable | null) ?? []) await consume(output);
    await closed;
  } finally {
    child.kill("SIGKILL");
    await closed;
    clearTimeout(watch);
    forget?.();
  }
  signal.throwIfAborted();
  if (failure || child.signalCode) {
    throw new ToolError("tool_failed", `The search did not finish: ${messageOf(failure ?? child.signalCode)}.`);
  }
  return child.exitCode === 2 && complaint ? complaint.trim() : undefined;
}
