import type { CallError, RunError } from "../../shared/api.ts";
import { describeDamage, findDamage } from "../../shared/json.ts";
import { formatBytes } from "../../shared/limits.ts";
import type { Bridge } from "../protocol.ts";
import { formatValue } from "./format/index.ts";

interface Frame {
  getFileName(): string | undefined;
  getFunctionName(): string | null;
  getLineNumber(): number;
  getColumnNumber(): number;
}

interface StackApi {
  captureStackTrace(target: object, above: unknown): void;
  prepareStackTrace(error: object, frames: Frame[]): string;
}

/** Holds a stack, which V8 formats only if it is read. */
export interface Site {
  stack?: string;
}

const PROGRAM = "program.js";
const MESSAGE_CHARS = 8000;
const { stringify } = JSON;
const { captureStackTrace } = Error as unknown as StackApi;
const toolErrors = new WeakMap<object, CallError & { tool?: string | undefined }>();

/** Stacks show the program's frames, at their places in the text as sent, and none of ours. */
export function filterStacks(bridge: Bridge): void {
  const places = new Map<string, string>();
  const placeOf = (line: number, column: number) => {
    const key = `${line}:${column}`;
    if (!places.has(key)) places.set(key, bridge("locate", `${line}`, `${column}`) || key);
    return places.get(key);
  };
  (Error as unknown as StackApi).prepareStackTrace = (error, frames) => {
    let text = Error.prototype.toString.call(error);
    for (const frame of frames) {
      if (frame.getFileName() !== PROGRAM || frame.getLineNumber() < 1) continue;
      const place = `${PROGRAM}:${placeOf(frame.getLineNumber(), frame.getColumnNumber())}`;
      const name = frame.getFunctionName();
      text += name ? `\n    at ${name} (${place})` : `\n    at ${place}`;
    }
    return text;
  };
}

export function captureSite(above: unknown): Site {
  const site = {};
  captureStackTrace(site, above);
  return site;
}

/** The innermost frame of a stack, which comes after the message. */
export function innermostFrame(stack: string): { line: number; column: number; name: string | undefined } | undefined {
  const lines = stack.split("\n");
  let found: RegExpExecArray | undefined;
  for (let index = lines.length - 1; index > 0 && lines[index]?.startsWith("    at "); index--) {
    found = /^ {4}at (?:(.*) \()?program\.js:(\d+):(\d+)\)?$/.exec(lines[index] as string) ?? found;
  }
  return found && { line: Number(found[2]), column: Number(found[3]), name: found[1] };
}

export function toolError(failure: CallError, tool?: string, site?: Site): Error {
  const { code, message, details } = failure;
  const error = new Error(message);
  Object.defineProperty(error, "name", { value: "ToolError", configurable: true, writable: true });
  const place = site && innermostFrame(String(site.stack));
  if (place) error.stack = `ToolError: ${message}\n    at tools.${tool} (${PROGRAM}:${place.line}:${place.column})`;
  for (const key in details) if (!(key in error)) Reflect.set(error, key, details[key]);
  Object.assign(error, tool === undefined ? { code } : { code, tool });
  toolErrors.set(error, { code, message, tool });
  return error;
}

/** Whether text is over a limit in UTF-8, which is what the host will count. */
function isOver(text: string, maxBytes: number): boolean {
  if (text.length > maxBytes) return true;
  if (text.length * 3 <= maxBytes) return false;
  let bytes = text.length;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit > 0x7f) bytes += unit < 0x800 || (unit & 0xf800) === 0xd800 ? 1 : 2;
  }
  return bytes > maxBytes;
}

/** JSON text for the bridge, or why the value cannot cross it. */
export function encode(
  name: string,
  value: unknown,
  limit: { depth: number; bytes: number; name: string },
): string | CallError {
  const damage = findDamage(value, limit.depth);
  if (damage) return { code: "invalid_arguments", message: describeDamage(name, damage) };
  const json = stringify(value) as string | undefined;
  if (json === undefined) return { code: "invalid_arguments", message: `${name} is a ${typeof value}, not JSON data.` };
  if (!isOver(json, limit.bytes)) return json;
  const message = `${name} is over the limit of ${formatBytes(limit.bytes)} (limits.${limit.name}). Split it or keep less.`;
  return { code: "too_large", message };
}

function describe(thrown: unknown): RunError {
  if (!(thrown instanceof Error)) {
    const shown = typeof thrown === "string" ? stringify(thrown) : formatValue(thrown, () => {});
    return { code: "program_error", message: `The program threw ${shown}` };
  }
  const { line, column } = innermostFrame(String(thrown.stack)) ?? {};
  const failure = toolErrors.get(thrown);
  if (failure) return { ...failure, message: String(thrown.message), line, column };
  const cause = thrown.cause ?? (thrown instanceof AggregateError ? thrown.errors[0] : undefined);
  const because =
    cause === undefined ? "" : ` (cause: ${cause instanceof Error ? cause : formatValue(cause, () => {})})`;
  return { code: "program_error", message: Error.prototype.toString.call(thrown) + because, line, column };
}

export function describeThrown(thrown: unknown): RunError {
  try {
    const error = describe(thrown);
    if (error.message.length > MESSAGE_CHARS)
      error.message = `${error.message.slice(0, MESSAGE_CHARS).toWellFormed()}…`;
    return error;
  } catch {
    return { code: "program_error", message: "The program threw a value that cannot be read" };
  }
}
