import { basename } from "node:path";
import type { Config, HookHandler } from "../../../shared/config.ts";
import { withoutSecrets } from "../../commands/environment.ts";
import { scriptOf } from "../scripts.ts";
import { DEFAULT_TIMEOUT_SECONDS } from "../step.ts";
import { askCommand } from "./command.ts";
import { askUrl } from "./http.ts";
import type { Reply } from "./reply.ts";

/** A handler with what Claude Code's settings can add to one. */
export type Handler = HookHandler & {
  args?: string[] | undefined;
  env?: Record<string, string> | undefined;
  /** The variables that headers may use. By default, any. */
  allowedEnvVars?: string[] | undefined;
};

export type Send = (handler: Handler, input: object, signal: AbortSignal) => Promise<Reply>;

/** Enough to tell hooks apart, without the arguments or the URL's path, which may hold a secret. */
export function labelOf(handler: Handler): string {
  if (handler.type === "http") return new URL(handler.url).host;
  return basename(scriptOf(handler) ?? handler.command.trim().replace(/[\s=].*/s, ""));
}

function headersOf({ headers = {}, allowedEnvVars }: Handler & { type: "http" }): Record<string, string> {
  const lookUp = (name: string) => ((allowedEnvVars?.includes(name) ?? true) && process.env[name]) || "";
  const expand = (value: string) =>
    value.replaceAll(/\$\{(\w+)\}|\$(\w+)/g, (_, braced, bare) => lookUp(braced ?? bare));
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, expand(value)]));
}

/** First come, first served. Resolves to what gives the turn back. */
function createTurns(count: number): (signal: AbortSignal) => Promise<() => void> {
  const waiting = new Set<() => void>();
  let free = count;
  const release = () => {
    const [next] = waiting;
    if (next) next();
    else free++;
  };
  return (signal) =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      if (free > 0) {
        free--;
        return resolve(release);
      }
      const leave = () => {
        waiting.delete(leave);
        signal.removeEventListener("abort", leave);
        if (signal.aborted) reject(signal.reason);
        else resolve(release);
      };
      waiting.add(leave);
      signal.addEventListener("abort", leave);
    });
}

/** A program can make hundreds of calls at once, so hooks queue. A hook's time starts when its turn does. */
export function createSender(config: Config): Send {
  const { workspace, limits } = config;
  const turns = { command: createTurns(limits.concurrentCommands), http: createTurns(limits.concurrentCalls) };
  // A reply may carry a whole value, escaped, in an envelope.
  const maxBytes = 2 * limits.valueBytes + 64 * 1024;

  function ask(handler: Handler, input: string, signal: AbortSignal): Promise<Reply> {
    signal.throwIfAborted();
    if (handler.type === "http")
      return askUrl({ url: handler.url, headers: headersOf(handler) }, input, maxBytes, signal);
    // Always the workspace: in a session's own folder, ./check.sh could be a script that the session wrote.
    const env = { ...withoutSecrets(config), ...handler.env, CLAUDE_PROJECT_DIR: workspace, PWD: workspace };
    return askCommand({ command: handler.command, args: handler.args, cwd: workspace, env }, input, maxBytes, signal);
  }

  return async (handler, input, signal) => {
    const release = await turns[handler.type](signal);
    const seconds = handler.timeout ?? DEFAULT_TIMEOUT_SECONDS;
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(new Error(`it gave no answer within ${seconds} s`)), seconds * 1000);
    try {
      return await ask(handler, `${JSON.stringify(input)}\n`, AbortSignal.any([signal, deadline.signal]));
    } finally {
      clearTimeout(timer);
      release();
    }
  };
}
