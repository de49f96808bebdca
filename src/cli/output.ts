import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { systemCode } from "../shared/errors.ts";
import { visible } from "../shared/visible.ts";

export { oneLine, visible } from "../shared/visible.ts";

/** A command's result, on stdout: exact in a pipe or a file, and harmless on a terminal. */
export function print(text: string): void {
  if (text === "") return;
  const shown = process.stdout.isTTY ? visible(stripVTControlCharacters(text).replaceAll("\r\n", "\n")) : text;
  process.stdout.write(shown.endsWith("\n") ? shown : `${shown}\n`);
}

/** Escapes in JSON keep their meaning, so this is both exact and harmless. */
export function printJson(value: unknown): void {
  process.stdout.write(`${visible(JSON.stringify(value, null, process.stdout.isTTY ? 2 : 0))}\n`);
}

/** A line for the person, on stderr. */
export function notify(text: string): void {
  process.stderr.write(`${visible(text)}\n`);
}

export function watchOutput(): void {
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error) => {
    // A reader that has had enough, such as `head`, is no failure.
    if (systemCode(error) === "EPIPE") return;
    notify(`error: cannot write the output: ${error.message}`);
    process.exitCode = 1;
  });
}

/** The result is worth any wait. A log that nobody reads must not keep the process from exiting. */
export async function flushOutput(): Promise<void> {
  // Even with nothing left to write, the error of the last write may still be on its way.
  const flush = (stream: NodeJS.WriteStream) =>
    new Promise((done) => (stream.writableLength > 0 ? stream.write("", done) : setImmediate(done)));
  await flush(process.stdout);
  await Promise.race([flush(process.stderr), sleep(1000)]);
}
