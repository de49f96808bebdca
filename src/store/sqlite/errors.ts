import { Refusal, systemCode } from "../../shared/errors.ts";
import { diskFull, unavailable } from "../failures.ts";

/** How long to wait for another process to finish writing. */
export const BUSY_LIMIT_MS = 10_000;

function hasCode(error: unknown, ...prefixes: string[]): boolean {
  const code = systemCode(error);
  return prefixes.some((prefix) => code?.startsWith(prefix));
}

export function isBusy(error: unknown): boolean {
  return hasCode(error, "SQLITE_BUSY", "SQLITE_PROTOCOL", "SQLITE_READONLY_RECOVERY");
}

/** A quota or a limit on file size shows as a failed write. */
export function isFull(error: unknown): boolean {
  return hasCode(error, "SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE");
}

export function isDamage(error: unknown): boolean {
  return hasCode(error, "SQLITE_NOTADB", "SQLITE_CORRUPT");
}

/** What a caller can act on becomes a Refusal. Anything else is a fault of ours, and stays as it is. */
export function translate(error: unknown): unknown {
  if (isFull(error)) return diskFull(error);
  if (isDamage(error)) {
    const detail = "The database file is damaged. Stop the service and restore the data directory from a backup.";
    return new Refusal(500, "database_damaged", detail, { cause: error });
  }
  const outage = isBusy(error) || hasCode(error, "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY");
  return outage ? unavailable(error) : error;
}
