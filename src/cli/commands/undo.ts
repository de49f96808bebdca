import { Command } from "commander";
import { type SharedFlags, withSharedFlags } from "../flags.ts";
import { openFromFlags } from "../open.ts";
import { oneLine, print, printJson } from "../output.ts";
import { stopSignal } from "../signals.ts";

async function action(id: string, flags: SharedFlags & { json?: boolean }): Promise<void> {
  // Half an undo is worse than none, so a first Ctrl-C lets it finish.
  stopSignal();
  const runtime = await openFromFlags(flags);
  try {
    const result = await runtime.undo(id);
    if (flags.json) return printJson(result);
    const lines = [
      ...result.restored.map((path) => `restored ${path}`),
      ...result.not_undone.map(({ id, tool }) => `cannot undo call ${id}, ${tool}`),
    ];
    print(lines.map(oneLine).join("\n") || "The run changed no files.");
  } finally {
    await runtime.close();
  }
}

export const command = withSharedFlags(
  new Command("undo")
    .description("restore the files that a run changed")
    .argument("<run>", "the id of the run")
    .option("--json", "print the result as JSON"),
).action(action);
