import { Command, Option } from "commander";
import type { ToolInfo } from "../../shared/api.ts";
import { type ScopeFlags, type SharedFlags, scopeOf, withScopeFlags, withSharedFlags } from "../flags.ts";
import { openFromFlags } from "../open.ts";
import { oneLine, print, printJson } from "../output.ts";

interface ToolsFlags extends SharedFlags, ScopeFlags {
  types?: boolean;
  json?: boolean;
  interactive?: boolean;
}

function table(tools: ToolInfo[]): string {
  const width = tools.reduce((widest, { name }) => Math.max(widest, name.length), 0);
  const firstSentence = (text: string) => oneLine(text.trim().split(/(?<=\.)\s|\n/, 1)[0] ?? "");
  return tools.map(({ name, description }) => `${name.padEnd(width)}  ${firstSentence(description)}`).join("\n");
}

async function action(flags: ToolsFlags): Promise<void> {
  const runtime = await openFromFlags(flags);
  try {
    const listing = await runtime.tools({ ...scopeOf(flags), interactive: flags.interactive });
    if (flags.json) printJson(listing);
    else print(flags.types ? listing.declarations : table(listing.tools));
  } finally {
    await runtime.close();
  }
}

export const command = withSharedFlags(
  withScopeFlags(new Command("tools"))
    .description("list the granted tools")
    .addOption(new Option("--types", "print a .d.ts for programs").conflicts("json"))
    .option("--json", "print the tools, their declarations and the codemode tool as JSON")
    .option("--interactive", "include the tools that need someone to answer"),
).action(action);
