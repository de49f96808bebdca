import { stripVTControlCharacters } from "node:util";
import { systemCode } from "../shared/errors.ts";

// Control characters move the cursor, and the others reorder or hide text: either could disguise what is approved.
const UNSAFE = /(?![\t\n])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\u200b\u2060\ufeff]/gu;

/** Text from a program or a tool, with whatever a terminal would obey spelled out instead. */
export function visible(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** As `visible`, and unable to start a line of its own. */
export function oneLine(text: string): string {
  return visible(text).replaceAll("\n", "\\n").replaceAll("\t", " ");
}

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

export async function flushOutput(): Promise<void> {
  for (const stream of [process.stdout, process.stderr]) await new Promise((done) => stream.write("", done));
}
