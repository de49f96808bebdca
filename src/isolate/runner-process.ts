import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { killWithThisProcess, signalProcess } from "../shared/reaper.ts";
import { Channel } from "./channel.ts";
import { FrameReader } from "./frames.ts";
import type { RunnerCommand } from "./launch.ts";
import { ShortcutFiles } from "./shortcut-files.ts";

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

function start({ argv, confined }: RunnerCommand, files: ShortcutFiles | undefined): ChildProcess {
  try {
    return spawn(argv[0] as string, argv.slice(1), {
      env: { TZ: TIME_ZONE },
      cwd: "/",
      // The fourth is for bubblewrap's report, and the last two are `RUNNER_FILES`.
      stdio: ["pipe", "pipe", "pipe", confined ? "pipe" : "ignore", ...(files ? [files.outgoing, files.incoming] : [])],
      // In a group of its own, so that Ctrl-C reaches only the host, which stops in good order.
      detached: true,
    });
  } catch (error) {
    files?.close();
    throw error;
  }
}

/** One runner, as the host sees it. It never keeps the host alive. */
export class RunnerProcess {
  /** Of Node itself, which under confinement is not our child. */
  pid: number | undefined;
  readonly exited: Promise<void>;
  readonly channel: Channel | undefined;
  readonly #child: ChildProcess;
  #killed = false;

  constructor(command: RunnerCommand, maxFrameBytes: number, listener: RunnerListener) {
    const files = ShortcutFiles.open();
    const child = start(command, files);
    this.#child = child;
    const forget = child.pid === undefined ? undefined : killWithThisProcess(child.pid);
    child.unref();
    for (const stream of child.stdio ?? []) (stream as Socket | null)?.on("error", () => {}).unref();

    if (command.confined) this.#readPid();
    else this.pid = child.pid;

    const reader = new FrameReader(maxFrameBytes);
    const onFrame = (frame: string) => this.#killed || listener.onFrame(frame);
    const onData = (chunk: Buffer, length: number) => {
      if (!this.#killed && !reader.read(chunk, length, onFrame)) listener.onOversizedFrame();
    };
    // A spawn that ran out of descriptors has no pipes.
    this.channel = child.stdin && child.stdout ? new Channel(child.stdin, child.stdout, files, onData) : undefined;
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
        this.channel?.close();
        files?.close();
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
    if (target !== undefined) signalProcess(target, "SIGKILL");
  }
}
