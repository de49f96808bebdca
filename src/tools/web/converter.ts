import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { extname } from "node:path";
import { ToolError } from "../../shared/errors.ts";
import { Gate } from "../../shared/gate.ts";
import { killWithThisProcess } from "../../shared/reaper.ts";
import type { CallContext } from "../types.ts";

export interface Page {
  html: string;
  url: string;
}

export interface Article {
  title: string;
  content: string;
}

const PROCESSES = 2;
const HEAP_MB = 768;
const IDLE_MS = 30_000;

/** Turns HTML into Markdown, in processes that start on first use and end when idle. */
export class Converter {
  readonly #gate = new Gate(PROCESSES);
  readonly #all = new Set<ChildProcess>();
  readonly #idle = new Map<ChildProcess, NodeJS.Timeout>();

  convert(page: Page, { signal, limits }: CallContext): Promise<Article> {
    return this.#gate.run(async () => {
      signal.throwIfAborted();
      const child = this.#take();
      const done = new AbortController();
      const timer = setTimeout(() => done.abort(), limits.fetchMs);
      const until = { signal: AbortSignal.any([signal, done.signal]) };
      try {
        child.send(page);
        const [article] = await Promise.race([
          once(child, "message", until),
          once(child, "exit", until).then(() => []),
        ]);
        if (!article) throw new Error("The converter ended");
        this.#rest(child);
        return article as Article;
      } catch {
        child.kill("SIGKILL");
        signal.throwIfAborted();
        const fault = `${page.url} is too large or too tangled to turn into Markdown`;
        const remedy = "fetch_url gives the start of its HTML.";
        if (done.signal.aborted) throw new ToolError("timeout", `${fault} within limits.fetchMs. ${remedy}`);
        throw new ToolError("tool_failed", `${fault}. ${remedy}`);
      } finally {
        clearTimeout(timer);
        done.abort();
      }
    }, signal);
  }

  async close(): Promise<void> {
    await Promise.all(
      [...this.#all].map((child) => {
        child.ref();
        child.kill("SIGKILL");
        return new Promise((resolve) => child.on("close", resolve));
      }),
    );
  }

  #take(): ChildProcess {
    for (const [child, timer] of this.#idle) {
      clearTimeout(timer);
      this.#idle.delete(child);
      if (child.connected && !child.killed) return child;
    }
    return this.#start();
  }

  #rest(child: ChildProcess): void {
    this.#idle.set(child, setTimeout(() => child.kill("SIGKILL"), IDLE_MS).unref());
  }

  #start(): ChildProcess {
    const child = fork(new URL(`./converter-process${extname(import.meta.filename)}`, import.meta.url), {
      execArgv: [`--max-old-space-size=${HEAP_MB}`],
      env: {},
      // Where the system keeps core dumps, one from a page that used up the heap does not land in the workspace.
      cwd: "/",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      serialization: "advanced",
      detached: true,
    });
    const forget = child.pid === undefined ? undefined : killWithThisProcess(child.pid);
    this.#all.add(child);
    child.on("error", () => {});
    child.on("close", () => {
      forget?.();
      this.#all.delete(child);
    });
    // The timer of a conversion keeps this process alive; an idle converter must not.
    child.unref();
    child.channel?.unref();
    return child;
  }
}
