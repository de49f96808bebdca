import { z } from "zod";
import type { HookEvent } from "../../../shared/config.ts";
import { messageOf, SetupError } from "../../../shared/errors.ts";
import { formatPath } from "../../../shared/json.ts";
import { readJsonFile } from "../../../shared/json-file.ts";
import type { Log } from "../../../shared/log.ts";
import type { Handler } from "../external/sender.ts";
import { compileMatcher, type Matcher } from "../matcher.ts";
import { HOOK_EVENTS } from "../step.ts";

// Not strict: the file belongs to another program, and holds much else.
const common = {
  timeout: z
    .number()
    .positive()
    .transform((seconds) => Math.min(seconds, 86_400))
    .optional(),
  onFailure: z.enum(["allow", "deny"]).optional(),
  if: z.string().optional(),
  async: z.boolean().optional(),
};
const strings = z.array(z.string()).optional();
const handlerSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("command"), command: z.string().min(1), args: strings, ...common }),
  z.object({
    type: z.literal("http"),
    url: z.url({ protocol: /^https?$/ }),
    headers: z.record(z.string(), z.string()).optional(),
    allowedEnvVars: strings.default([]),
    ...common,
  }),
  z.object({ type: z.enum(["prompt", "agent", "mcp_tool"]) }),
]);
const groups = z.array(z.object({ matcher: z.string().optional(), hooks: z.array(handlerSchema) })).default([]);
const settingsSchema = z.object({
  disableAllHooks: z.boolean().optional(),
  env: z.record(z.string(), z.coerce.string()).optional(),
  hooks: z.object({ PreToolUse: groups, PostToolUse: groups, PostToolUseFailure: groups }).prefault({}),
});

export interface ClaudeHook {
  event: HookEvent;
  index: number;
  matches: Matcher;
  handler: Handler & { if?: string | undefined; async?: boolean | undefined };
}

/** The tool hooks of a Claude Code settings file. Its other events have no counterpart here. */
export async function readClaudeSettings(file: string, log: Log): Promise<ClaudeHook[]> {
  const { value, locate } = await readJsonFile(file, "Claude Code settings file");
  const mistake = (path: readonly PropertyKey[], message: string) =>
    new SetupError(`${locate(path)}: ${formatPath("", path) || "settings"}: ${message}`);
  const { data, error } = settingsSchema.safeParse(value);
  if (!data) throw mistake(error.issues[0]?.path ?? [], `${error.issues[0]?.message}.`);

  const found: ClaudeHook[] = [];
  for (const event of data.disableAllHooks ? [] : HOOK_EVENTS) {
    for (const [index, group] of data.hooks[event].entries()) {
      let matches: Matcher;
      try {
        matches = compileMatcher(group.matcher);
      } catch (fault) {
        throw mistake(["hooks", event, index, "matcher"], messageOf(fault));
      }
      for (const [position, handler] of group.hooks.entries()) {
        const path = ["hooks", event, index, "hooks", position, "type"];
        if (handler.type === "command" || handler.type === "http") {
          found.push({ event, index, matches, handler: { ...handler, env: data.env } });
        } else if (event === "PreToolUse") {
          // Leaving a guard out would let through what it is there to stop.
          throw mistake(
            path,
            `Only command and http hooks can run here. Use a copy of the file without this ${handler.type} hook.`,
          );
        } else log.warn({ at: locate(path) }, `a ${handler.type} hook cannot run here, and is left out`);
      }
    }
  }
  if (found.length === 0) log.warn({ file }, "the Claude Code settings file has no tool hooks to run");
  return found;
}
