import type { Config, HookHandler } from "../../shared/config.ts";
import { SILENT } from "../../shared/log.ts";
import { expandHome } from "../paths/path-rule.ts";
import { entryAt, realPath, startingAt } from "../paths/real-path.ts";

const SCRIPT = /\.(sh|bash|[cm]?[jt]s|py|rb|pl|php)$/;

/** The first words of a command, as far as they can be told without a shell. */
function firstWords(command: string): string[] {
  const [simple = ""] = command.split(/[;&|<>\n]/, 1);
  const words = simple.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
  return words.slice(0, 3).map((word) => word.replaceAll(/["']/g, ""));
}

/** The script in `./check`, `node guard.js` or `uv run "$CLAUDE_PROJECT_DIR"/hook.py`. */
export function scriptOf({ command, args }: { command: string; args?: string[] | undefined }): string | undefined {
  const words = args ? [command, ...args.slice(0, 2)] : firstWords(command);
  const plain = words.filter((word) => !word.includes("="));
  const script = plain.find((word) => SCRIPT.test(word)) ?? (plain[0]?.includes("/") ? plain[0] : undefined);
  return script?.replace(/^\$\{?CLAUDE_PROJECT_DIR\}?/, ".").replace(/^\$\{?HOME\}?/, "~");
}

/** The scripts that hooks plainly run. They run unconfined, so they are protected even if nobody listed them. */
export async function hookScripts(config: Pick<Config, "workspace" | "hooks" | "claudeHooks">): Promise<string[]> {
  const handlers: HookHandler[] = Object.values(config.hooks).flatMap((groups) => groups.flatMap(({ hooks }) => hooks));
  for (const file of config.claudeHooks) {
    const { readClaudeSettings } = await import("./claude/settings.ts");
    handlers.push(...(await readClaudeSettings(file, SILENT)).map(({ handler }) => handler));
  }
  return handlers
    .flatMap((handler) => (handler.type === "command" && scriptOf(handler)) || [])
    .flatMap((script) => {
      const path = startingAt(config.workspace, expandHome(script));
      // One that is missing counts too, or a tool could supply it; but not a word that the shell would expand.
      return (entryAt(realPath(path))?.isFile() ?? !/[$`*?[{(]/.test(script)) ? path : [];
    });
}
