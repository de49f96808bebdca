import { createReadStream } from "node:fs";
import { addAbortSignal } from "node:stream";
import { messageOf, SetupError, systemCode } from "../shared/errors.ts";
import { formatBytes } from "../shared/limits.ts";
import { decodeText } from "../shared/text.ts";

const FAULTS: Partial<Record<string, string>> = {
  ENOENT: "there is no such file. To run code as typed, use -e CODE.",
  EISDIR: "it is a folder.",
  EACCES: "permission denied.",
};

/** A program from a file, or from stdin for `-`, in whatever encoding it was saved. */
export async function readProgram(path: string, maxBytes: number, signal: AbortSignal): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of addAbortSignal(signal, path === "-" ? process.stdin : createReadStream(path))) {
      chunks.push(chunk);
      size += chunk.length;
      // The limit counts UTF-8, and UTF-16 can take twice as much. The runtime applies it exactly.
      if (size > 2 * maxBytes + 2) throw new Error(`it is over ${formatBytes(maxBytes)} (limits.programBytes).`);
    }
  } catch (error) {
    const fault = FAULTS[systemCode(error) ?? ""] ?? messageOf(error);
    throw new SetupError(`Cannot read the program ${path === "-" ? "on stdin" : path}: ${fault}`);
  }
  return decodeText(Buffer.concat(chunks)).text;
}
