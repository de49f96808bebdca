import { constants } from "node:os";

/** Under `npm start`, one Ctrl-C arrives twice: from the terminal, and passed on by npm. */
const ECHO_MS = 500;

/** Aborts on the first SIGINT, SIGTERM or SIGHUP, with its name as the reason. A later one exits at once. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  let stoppedAt: number | undefined;
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      stoppedAt ??= performance.now();
      stop.abort(name);
      if (performance.now() - stoppedAt > ECHO_MS) process.exit(exitCodeOf(stop.signal));
    });
  }
  return stop.signal;
}

/** What a shell reports for a process that the signal ended. */
export function exitCodeOf(stopped: AbortSignal): number {
  return 128 + constants.signals[stopped.reason as NodeJS.Signals];
}
