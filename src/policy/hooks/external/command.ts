import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { formatBytes } from "../../../shared/limits.ts";
import { killWithThisProcess, signalProcess } from "../../../shared/reaper.ts";
import { type Reply, readReply } from "./reply.ts";

const MAX_STDERR_BYTES = 64 * 1024;
/** How long output may still arrive after the exit, where a child left in the background holds the pipes open. */
const DRAIN_MS = 200;

export interface HookCommand {
  command: string;
  /** With these, `command` is a program and no shell is used. */
  args?: string[] | undefined;
  cwd: string;
  env: Record<string, string>;
}

interface Exit {
  code: number | null;
  signal: string | null;
  stdout: string;
  stderr: string;
}

function start({ command, args, cwd, env }: HookCommand) {
  const options = { cwd, env, detached: true };
  if (args) return spawn(command, args, options);
  // Hooks in the wild assume bash. Given a socket as its input, it would read .bashrc unless told not to.
  return existsSync("/bin/bash")
    ? spawn("/bin/bash", ["--norc", "-c", command], options)
    : spawn("/bin/sh", ["-c", command], options);
}

async function execute(command: HookCommand, input: string, maxBytes: number, signal: AbortSignal): Promise<Exit> {
  const child = start(command);
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  child.on("error", reject);
  const group = child.pid;
  if (group === undefined) await promise;
  const forget = killWithThisProcess(group as number);
  const stop = (cause: unknown) => {
    signalProcess(-(group as number), "SIGKILL");
    reject(cause);
  };
  const abort = () => stop(signal.reason);
  signal.addEventListener("abort", abort);

  const stdout = { chunks: [] as Buffer[], bytes: 0 };
  const stderr = { chunks: [] as Buffer[], bytes: 0 };
  child.stdout.on("data", (chunk: Buffer) => {
    stdout.bytes += chunk.length;
    if (stdout.bytes > maxBytes) stop(new Error(`it printed more than ${formatBytes(maxBytes)}`));
    else stdout.chunks.push(chunk);
  });
  child.stderr.on("data", (chunk: Buffer) => {
    if (stderr.bytes < MAX_STDERR_BYTES) stderr.chunks.push(chunk);
    stderr.bytes += chunk.length;
  });
  // A hook need not read its input.
  child.stdin.on("error", () => {}).end(input);

  let drain: NodeJS.Timeout | undefined;
  child.on("exit", () => {
    // The immediate lets a busy loop read the pipes once more.
    drain = setTimeout(() => setImmediate(resolve), DRAIN_MS).unref();
  });
  child.on("close", () => resolve());
  try {
    await promise;
  } finally {
    clearTimeout(drain);
    signal.removeEventListener("abort", abort);
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    forget();
  }
  const text = ({ chunks }: typeof stdout) => Buffer.concat(chunks).toString();
  return { code: child.exitCode, signal: child.signalCode, stdout: text(stdout), stderr: text(stderr).trim() };
}

function denialIn(stdout: string): string | undefined {
  try {
    return readReply(stdout).deny;
  } catch {
    return undefined;
  }
}

export async function askCommand(
  command: HookCommand,
  input: string,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Reply> {
  const exit = await execute(command, input, maxBytes, signal);
  if (exit.code === 0) return readReply(exit.stdout);
  const deny = denialIn(exit.stdout);
  if (exit.code === 2) return { deny: exit.stderr || (deny ?? exit.stdout) };
  if (deny !== undefined) return { deny };
  const ending = exit.signal ? `it was killed by ${exit.signal}` : `it exited with code ${exit.code}`;
  throw new Error(exit.stderr ? `${ending}: ${exit.stderr}` : ending);
}
