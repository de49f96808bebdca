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

/** JSON lines on stderr. */
export function createLogger(level: string): Log & { flush(): void } {
  // A reader that falls behind costs log lines, never the service's memory.
  const destination = pino.destination({ fd: 2, sync: false, maxLength: 16 * 1024 * 1024 });
  destination.on("error", () => {});
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: describeError, error: describeError },
    },
    destination,
  );
}
