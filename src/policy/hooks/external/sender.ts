import { basename } from "node:path";
import type { Config, HookHandler } from "../../../shared/config.ts";
import { Gate } from "../../../shared/gate.ts";
import { withoutSecrets } from "../../commands/environment.ts";
import { pathFolders } from "../../commands/program-rule.ts";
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

/** A program can make hundreds of calls at once, so hooks queue. A hook's time starts when its turn does. */
export function createSender(config: Config): Send {
  const { workspace, limits } = config;
  const turns = { command: new Gate(limits.concurrentCommands), http: new Gate(limits.concurrentCalls) };
  // A reply may carry a whole value, escaped, in an envelope.
  const maxBytes = 2 * limits.valueBytes + 64 * 1024;

  function ask(handler: Handler, input: string, signal: AbortSignal): Promise<Reply> {
    signal.throwIfAborted();
    if (handler.type === "http")
      return askUrl({ url: handler.url, headers: headersOf(handler) }, input, maxBytes, signal);
    // Always the workspace: in a session's own folder, ./check.sh could be a script that the session wrote.
    const inherited = { ...withoutSecrets(config), PATH: pathFolders(workspace).join(":") };
    const env = { ...inherited, ...handler.env, CLAUDE_PROJECT_DIR: workspace, PWD: workspace };
    return askCommand({ command: handler.command, args: handler.args, cwd: workspace, env }, input, maxBytes, signal);
  }

  async function askInTime(handler: Handler, input: object, signal: AbortSignal): Promise<Reply> {
    const seconds = handler.timeout ?? DEFAULT_TIMEOUT_SECONDS;
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(new Error(`it gave no answer within ${seconds} s`)), seconds * 1000);
    try {
      return await ask(handler, `${JSON.stringify(input)}\n`, AbortSignal.any([signal, deadline.signal]));
    } finally {
      clearTimeout(timer);
    }
  }

  return (handler, input, signal) => turns[handler.type].run(() => askInTime(handler, input, signal), signal);
}
