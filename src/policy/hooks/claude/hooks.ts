import { basename } from "node:path";
import type { Log } from "../../../shared/log.ts";
import type { HookCall } from "../../types.ts";
import { externalStep, tellAsItIs } from "../external/external-hook.ts";
import { labelOf, type Send } from "../external/sender.ts";
import type { StepSource } from "../step.ts";
import { meetsCondition } from "./condition.ts";
import { FILE_TRANSLATIONS } from "./file-tools.ts";
import { OTHER_TRANSLATIONS } from "./other-tools.ts";
import { readClaudeSettings } from "./settings.ts";

const TRANSLATIONS = new Map(Object.entries({ ...FILE_TRANSLATIONS, ...OTHER_TRANSLATIONS }));

/** Older settings know the Agent tool as Task. */
const spellings = (name: string) => (name === "Agent" ? [name, "Task"] : [name]);

/** The hooks of one settings file, each told of our calls as the Claude Code calls that they amount to. */
export async function claudeHooks(file: string, workspace: string, send: Send, log: Log): Promise<StepSource[]> {
  return (await readClaudeSettings(file, log)).map(({ event, index, matches, handler }) => {
    const name = `${basename(file)} ${event}[${index}] (${labelOf(handler)})`;
    // An async hook has no say over the call.
    const watch: Send = (...request) => send(...request).then(() => ({}));
    const settings = handler.async ? { ...handler, onFailure: "allow" as const } : handler;

    return (tool) => {
      const translation = TRANSLATIONS.get(tool.name);
      const wanted = translation?.as.filter((theirs) => matches(spellings(theirs), tool.needs));
      if (wanted ? wanted.length === 0 : !matches([tool.name, ...(tool.aliases ?? [])], tool.needs)) return undefined;
      const tell = (call: HookCall) =>
        (translation ? translation.tell(call, event) : tellAsItIs(call)).filter(
          (telling) => (wanted?.includes(telling.tool) ?? true) && meetsCondition(handler.if, telling, workspace),
        );
      return externalStep({ name, event, handler: settings, tell }, handler.async ? watch : send);
    };
  });
}
