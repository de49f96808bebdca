import pino from "pino";
import { messageOf, systemCode } from "../shared/errors.ts";
import type { Log } from "../shared/log.ts";

/** Pino would copy every field of an error, and those of HTTP and database clients hold requests and credentials. */
function describeError(error: unknown) {
  return {
    message: messageOf(error),
    code: systemCode(error),
    stack: error instanceof Error ? error.stack : undefined,
  };
}

const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;

/** A reader that falls behind costs log lines. Pino's own destination would block on it, at the latest on exit. */
function write(line: string): void {
  if (process.stderr.writableLength < MAX_BACKLOG_BYTES) process.stderr.write(line);
}

/** JSON lines on stderr. */
export function createLogger(level: string): Log {
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: describeError, error: describeError },
    },
    { write },
  );
}
