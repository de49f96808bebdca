import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { messageOf, systemCode } from "../../shared/errors.ts";
import { killWithThisProcess, signalProcess } from "../../shared/reaper.ts";
import { OVERFLOW, type TransportState } from "./failure.ts";
import type { Command } from "./settings.ts";

const STDERR_CHARS = 2000;
/** How long a server gets to leave once its input is closed, and again once it is signalled. */
const GRACE_MS = 500;

/** Unlike the SDK's, it ends all that the server started (npx is three processes), even if this process is killed. */
export class CommandTransport implements Transport, TransportState {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The SDK knows a stdio transport by this and `pid`. */
  stderr = "";
  pid: number | undefined;
  ending: string | undefined;
  overflowed = false;

  readonly #command: Command;
  readonly #buffer: ReadBuffer;
  #child: ChildProcessWithoutNullStreams | undefined;
  #ended: Promise<void> = Promise.resolve();

  constructor(command: Command, messageBytes: number) {
    this.#command = command;
    this.#buffer = new ReadBuffer({ maxBufferSize: messageBytes });
  }

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.#command;
    const child = spawn(command, args, { env, cwd, detached: true });
    if (child.pid === undefined) {
      const [error] = await once(child, "error");
      const missing = existsSync(cwd) ? `the command ${command} was not found` : `its cwd ${cwd} does not exist`;
      this.ending = systemCode(error) === "ENOENT" ? missing : `it cannot be started: ${messageOf(error)}`;
      throw error;
    }
    this.#child = child;
    this.pid = child.pid;
    const forget = killWithThisProcess(child.pid);
    child.stdout.on("data", (chunk: Buffer) => this.#read(chunk));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-STDERR_CHARS);
    });
    // A write to a server that has gone fails, and its exit says why.
    child.stdin.on("error", () => {});
    child.once("exit", (code, signal) => {
      this.ending ??= signal ? `it was ended by ${signal}` : `it exited with code ${code}`;
      this.#signal("SIGKILL");
      forget();
      // A process that left the group may hold the pipes open.
      setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), GRACE_MS).unref();
    });
    this.#ended = new Promise<void>((resolve) => child.once("close", resolve)).then(() => this.onclose?.());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.#child?.stdin.end();
    const signals = ["SIGTERM", "SIGKILL"] as const;
    const timers = signals.map((signal, index) => setTimeout(() => this.#signal(signal), (index + 1) * GRACE_MS));
    await this.#ended;
    for (const timer of timers) clearTimeout(timer);
  }

  #signal(signal: NodeJS.Signals): void {
    if (this.pid !== undefined) signalProcess(-this.pid, signal);
  }

  #read(chunk: Buffer): void {
    if (this.overflowed) return;
    try {
      this.#buffer.append(chunk);
    } catch {
      Object.assign(this, OVERFLOW);
      this.#signal("SIGKILL");
      return;
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Servers log to their output by mistake, some of them in JSON.
      }
    }
  }
}
