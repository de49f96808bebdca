import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { killWithThisProcess } from "../shared/reaper.ts";
import { Channel } from "./channel.ts";
import { FrameReader } from "./frames.ts";
import type { RunnerCommand } from "./launch.ts";

export const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";

interface RunnerExit {
  outOfMemory: boolean;
  detail: string;
}

export interface RunnerListener {
  onFrame(frame: string): void;
  onOversizedFrame(): void;
  /** Not called after `kill`. */
  onExit(exit: RunnerExit): void;
}

/** V8 aborts on an allocation that it cannot make, and its last words are the only sign of why. */
const OUT_OF_MEMORY = /out of memory|heap_oom|invalid (size|array length|table size)|allocation fail/i;

/** One runner, as the host sees it. It never keeps the host alive. */
export class RunnerProcess {
  /** Of Node itself, which under confinement is not our child. */
  pid: number | undefined;
  readonly exited: Promise<void>;
  readonly channel: Channel | undefined;
  readonly #child: ChildProcess;
  #killed = false;

  constructor({ argv, confined }: RunnerCommand, maxFrameBytes: number, listener: RunnerListener) {
    const child = spawn(argv[0] as string, argv.slice(1), {
      env: { TZ: TIME_ZONE },
      cwd: "/",
      stdio: confined ? ["pipe", "pipe", "pipe", "pipe"] : "pipe",
      // In a group of its own, so that Ctrl-C reaches only the host, which stops in good order.
      detached: true,
    });
    this.#child = child;
    const forget = child.pid === undefined ? undefined : killWithThisProcess(child.pid);
    child.unref();
    for (const stream of child.stdio ?? []) (stream as Socket | null)?.on("error", () => {}).unref();

    if (confined) this.#readPid();
    else this.pid = child.pid;

    const reader = new FrameReader(maxFrameBytes);
    const onFrame = (frame: string) => this.#killed || listener.onFrame(frame);
    const onData = (chunk: Buffer, length: number) => {
      if (!this.#killed && !reader.read(chunk, length, onFrame)) listener.onOversizedFrame();
    };
    // A spawn that ran out of descriptors has no pipes.
    this.channel = child.stdin && child.stdout ? new Channel(child.stdin, child.stdout, onData) : undefined;
    let stderr = "";
    child.stderr?.on("data", (chunk: Buffer) => {
      if (stderr.length < 8000) stderr += chunk;
    });
    child.on("error", (error) => {
      stderr += error.message;
    });
    this.exited = new Promise((resolve) => {
      child.on("close", (code, signal) => {
        forget?.();
        resolve();
        if (this.#killed) return;
        this.#killed = true;
        const detail = `${signal ?? `exit code ${code}`} ${stderr.slice(0, 600)}`.trim();
        listener.onExit({ outOfMemory: OUT_OF_MEMORY.test(stderr), detail });
      });
    });
  }

  #readPid(): void {
    let info = "";
    this.#child.stdio?.[3]?.on("data", (chunk: Buffer) => {
      info += chunk;
      const pid = /"child-pid": (\d+)\D/.exec(info)?.[1];
      if (pid) this.pid = Number(pid);
    });
  }

  /** Several frames may be sent as one text, joined by NUL. */
  send(frame: string, flushed?: () => void): void {
    this.channel?.write(`${frame}\0`, flushed);
  }

  kill(): void {
    if (this.#killed) return;
    this.#killed = true;
    // Killing the confined process lets its parent reap it, and end by itself.
    const target = this.pid ?? (this.#child.pid === undefined ? undefined : -this.#child.pid);
    try {
      if (target !== undefined) process.kill(target, "SIGKILL");
    } catch {
      // It has just ended by itself.
    }
  }
}
