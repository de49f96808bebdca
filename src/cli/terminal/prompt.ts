import { openSync } from "node:fs";
import { createInterface } from "node:readline";
import { ReadStream } from "node:tty";

/** Shows a question on stderr, and resolves to the line typed, or to undefined at the end of input or on an abort. */
export type Prompt = (question: string) => Promise<string | undefined>;

function keyboard(stdinTaken: boolean): NodeJS.ReadableStream | undefined {
  if (!process.stderr.isTTY) return undefined;
  if (!stdinTaken) return process.stdin.isTTY ? process.stdin : undefined;
  try {
    return new ReadStream(openSync("/dev/tty", "r"));
  } catch {
    return undefined;
  }
}

/** Undefined when nobody is at a terminal. `stdinTaken` says that stdin held the command's input. */
export function openPrompt(signal: AbortSignal, stdinTaken = false): Prompt | undefined {
  const input = keyboard(stdinTaken);
  if (!input) return undefined;
  let lines: AsyncIterator<string> | undefined;
  return async (question) => {
    if (signal.aborted) return undefined;
    // The terminal keeps its own line editing, so Ctrl-C stays a signal and there is no mode to restore.
    lines ??= createInterface({ input, terminal: false, signal })[Symbol.asyncIterator]();
    process.stderr.write(question);
    const line = await lines.next().catch(() => undefined);
    if (line && !line.done) return line.value.trim();
    process.stderr.write("\n");
    return undefined;
  };
}
