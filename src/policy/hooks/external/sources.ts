import type { Config } from "../../../shared/config.ts";
import type { Log } from "../../../shared/log.ts";
import { coveringNames } from "../../rules.ts";
import { claudeHooks } from "../claude/hooks.ts";
import { compileMatcher } from "../matcher.ts";
import { HOOK_EVENTS, type StepSource } from "../step.ts";
import { externalStep, tellAsItIs } from "./external-hook.ts";
import { createSender, labelOf, type Send } from "./sender.ts";

function configHooks({ hooks }: Config, send: Send): StepSource[] {
  return HOOK_EVENTS.flatMap((event) =>
    (hooks[event] ?? []).flatMap((group, index) => {
      const matches = compileMatcher(group.matcher);
      return group.hooks.map((handler): StepSource => {
        const name = `${event}[${index}] (${labelOf(handler)})`;
        const step = externalStep({ name, event, handler, tell: tellAsItIs }, send);
        return (tool) => (matches(coveringNames(tool), tool.needs) ? step : undefined);
      });
    }),
  );
}

/** The config's hooks, then those of each Claude Code settings file. */
export async function externalHooks(config: Config, log: Log): Promise<StepSource[]> {
  const send = createSender(config);
  const imported = await Promise.all(config.claudeHooks.map((file) => claudeHooks(file, config.workspace, send, log)));
  return [...configHooks(config, send), ...imported.flat()];
}
