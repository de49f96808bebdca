import { type Batch, type Bridge, type Query, ToHost } from "../protocol.ts";
import { takeReadings } from "./clock.ts";
import { toolError } from "./errors.ts";

const { stringify, parse } = JSON;

/** Calls leave before the turn is over once there are this many, so that the host can start on them. */
const CALLS_PER_FRAME = 128;
const CHARS_PER_FRAME = 1 << 20;
/** Lines leave at once, so that a program that is killed keeps them, until there are so many that it would crawl. */
const PROMPT_LINES = 1000;

let bridge: Bridge;
let closed = false;
let tools: string[] = [];
let args = "";
let lines: string[] = [];
let lineChars = 0;
let linesThisTurn = 0;

export function connect(to: Bridge): void {
  bridge = to;
}

export function isClosed(): boolean {
  return closed;
}

export function send(frame: string): void {
  if (closed) return;
  sendLines();
  bridge("send", frame);
}

function sendLines(): void {
  if (lines.length === 0) return;
  const frame = ToHost.print + stringify(lines);
  lines = [];
  lineChars = 0;
  bridge("send", frame);
}

export function queueLine(line: string): void {
  if (closed) return;
  lines.push(line);
  lineChars += line.length;
  linesThisTurn++;
  if (lines.length * 100 > linesThisTurn - PROMPT_LINES || lineChars > CHARS_PER_FRAME / 16) sendLines();
}

export function queueCall(tool: string, json: string): void {
  if (closed) return;
  tools.push(tool);
  args += `\n${json}`;
  if (tools.length >= CALLS_PER_FRAME || args.length > CHARS_PER_FRAME) sendCalls(ToHost.calls, undefined);
}

function sendCalls(kind: string, wake: number | undefined): void {
  const batch: Batch = { tools, wake, readings: takeReadings() };
  const frame = kind + stringify(batch) + args;
  tools = [];
  args = "";
  send(frame);
}

export function endTurn(wake: number | undefined): void {
  sendCalls(ToHost.idle, wake);
  linesThisTurn = 0;
}

/** Sends the program's last frame. Whatever it does afterwards stays inside. */
export function close(frame: (unsent: string[]) => string): void {
  send(frame(tools) + args);
  closed = true;
}

export function sendStopped(warnings: string[]): void {
  bridge("send", ToHost.stopped + stringify(warnings));
}

/** Blocks until the host answers, with JSON text or with nothing. */
export function ask(query: Query): string {
  if (closed) return "";
  sendLines();
  const answer = bridge("ask", ToHost.query + stringify(query));
  if (answer[0] === "!") throw toolError(parse(answer.slice(1)));
  return answer;
}
