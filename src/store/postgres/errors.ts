import pg from "pg";
import { diskFull, unavailable } from "../failures.ts";

const DISK_FULL = "53100";
const DEADLOCK = "40P01";
/** Connections, log-ins, a missing database, resources, shutdowns, I/O, an idle transaction, and a demoted primary. */
const OUTAGE = /^(08|28|3D|53|55|57|58|25P0[34]|25006)/;

/** What pg threw, as opposed to what the store's logic or a caller's function threw. */
export class DriverError extends Error {
  /** The server's SQLSTATE. Without one, it is the connection that failed. */
  readonly state: string | undefined;

  constructor(cause: unknown) {
    // Failing to reach each of a name's addresses gives one error with no message of its own.
    const reason: unknown = cause instanceof AggregateError ? cause.errors[0] : cause;
    super(reason instanceof Error ? reason.message : String(reason), { cause });
    this.state = cause instanceof pg.DatabaseError ? cause.code : undefined;
  }

  get isOutage(): boolean {
    return this.state === undefined || (this.state !== DISK_FULL && OUTAGE.test(this.state));
  }

  get isDeadlock(): boolean {
    return this.state === DEADLOCK;
  }
}

export function throwDriverError(cause: unknown): never {
  throw new DriverError(cause);
}

/** What a caller can act on becomes a Refusal. */
export function translate(error: unknown): unknown {
  if (!(error instanceof DriverError)) return error;
  if (error.state === DISK_FULL) return diskFull(error);
  return error.isOutage || error.isDeadlock ? unavailable(error) : error.cause;
}
