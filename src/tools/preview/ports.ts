import { setTimeout as sleep } from "node:timers/promises";
import type { Access } from "../../policy/types.ts";
import { ToolError } from "../../shared/errors.ts";
import { quote } from "../shell/foreground.ts";
import type { BackgroundTask } from "../shell/task.ts";
import { dial, type Target } from "./dial.ts";

const START_SECONDS = 60;
const POLL_MS = 100;
const CONNECT_MS = 10_000;
/** A dev server may compile the page at its first request. */
const ANSWER_MS = 30_000;

/** A port of the host, if the grants allow it under either of the names that loopback goes by. */
export async function checkPort(access: Access, port: number): Promise<Target> {
  const checked = await access
    .net(`http://localhost:${port}/`)
    .catch((denial: unknown) => access.net(`http://127.0.0.1:${port}/`).catch(() => Promise.reject(denial)));
  return { port, addresses: checked.addresses.map(({ address }) => address), relay: undefined };
}

/** The same port as the task sees it. Both loopback addresses of a network of its own are the task's. */
export function inTask(target: Target, { command: { relay } }: BackgroundTask): Target {
  return relay ? { port: target.port, addresses: ["127.0.0.1", "::1"], relay } : target;
}

export async function listens(target: Target, signal: AbortSignal): Promise<boolean> {
  const connection = await dial(target, AbortSignal.any([signal, AbortSignal.timeout(CONNECT_MS)]));
  connection?.destroy();
  signal.throwIfAborted();
  return connection !== undefined;
}

async function statusOfRoot(target: Target, signal: AbortSignal): Promise<number | undefined> {
  const connection = await dial(target, AbortSignal.any([signal, AbortSignal.timeout(ANSWER_MS)]));
  if (!connection) return undefined;
  const headers = { host: `localhost:${target.port}`, accept: "text/html,*/*" };
  return new Promise<number | undefined>((resolve) => {
    const fail = () => resolve(undefined);
    // Importing node:http as a module would load all of undici with it, at every start.
    process
      .getBuiltinModule("node:http")
      .request({ headers, createConnection: () => connection }, ({ statusCode }) => resolve(statusCode))
      .on("error", fail)
      .on("close", fail)
      .end();
  }).finally(() => connection.destroy());
}

export interface Wanted {
  /** Without one, it is the lowest port of the task's that answers, the extra ones aside. */
  readonly main: Target | undefined;
  readonly extras: readonly Target[];
}

async function allowedPorts(task: BackgroundTask, { extras }: Wanted, access: Access, denials: Map<number, unknown>) {
  const targets: Target[] = [];
  for (const port of await task.command.listeningPorts()) {
    if (denials.has(port) || extras.some((extra) => extra.port === port)) continue;
    await checkPort(access, port).then(
      (target) => targets.push(target),
      (denial: unknown) => denials.set(port, denial),
    );
  }
  if (targets.length === 0 && denials.size > 0) throw denials.values().next().value;
  return targets;
}

/** Waits until a task that was just started answers `GET /`. */
export async function awaitApp(
  task: BackgroundTask,
  wanted: Wanted,
  access: Access,
  signal: AbortSignal,
): Promise<Target> {
  const failure = (code: ToolError["code"], text: string) =>
    new ToolError(code, `${text}${quote("Its output", task.output)}`, { output: task.output.text() });
  const deadline = performance.now() + START_SECONDS * 1000;
  const denials = new Map<number, unknown>();
  while (task.running && performance.now() < deadline) {
    for (const candidate of wanted.main ? [wanted.main] : await allowedPorts(task, wanted, access, denials)) {
      const target = inTask(candidate, task);
      const status = await statusOfRoot(target, signal);
      if (status === undefined) continue;
      if (status < 500) return target;
      throw failure("http_error", `The app answered / with status ${status}, so it was stopped and not published.`);
    }
    await sleep(POLL_MS, undefined, { signal });
  }
  if (!task.running) {
    const ending = `The command ended with exit code ${task.state.exit_code} before it answered.`;
    throw failure("tool_failed", `${ending} It must keep the server in the foreground.`);
  }
  const ports = await task.command.listeningPorts();
  const where = wanted.main ? `port ${wanted.main.port}` : "any port";
  const seen = ports.length > 0 ? `It listens on ${ports.join(", ")}.` : "Give port if it does listen.";
  throw failure(
    "timeout",
    `The command did not answer HTTP on ${where} within ${START_SECONDS} s, and was stopped. ${seen}`,
  );
}
