import { SetupError } from "../../shared/errors.ts";

const DEFAULT_LEASE_MS = 10_000;
const LEAST_LEASE_MS = 200;
const MOST_LEASE_MS = 3_600_000;
const DEFAULT_POOL_SIZE = 10;

export interface Address {
  /** For the pg library, which ignores our own parameters. It may hold a password. */
  url: string;
  /** For messages. */
  label: string;
  leaseMs: number;
  poolSize: number;
}

export function parseAddress(url: string): Address {
  // A URL for a Unix socket has a user and no host, which the URL standard does not allow.
  const parsed = URL.parse(url) ?? URL.parse(url.replace("@/", "@localhost/"));
  if (!parsed || !/^postgres(ql)?:$/.test(parsed.protocol)) {
    throw new SetupError(
      "--database must be a URL such as postgres://user:password@host:5432/name, with any special characters in the " +
        "password percent-encoded. For SQLite, leave it out.",
    );
  }
  const { host, pathname, searchParams } = parsed;
  function integer(name: string, fallback: number, least: number, most: number): number {
    const value = Number(searchParams.get(name) ?? fallback);
    if (Number.isInteger(value) && value >= least && value <= most) return value;
    throw new SetupError(`${name} in the --database URL must be a whole number from ${least} to ${most}.`);
  }
  return {
    url,
    label: `The PostgreSQL database ${searchParams.get("host") ?? host}${pathname}`,
    leaseMs: integer("lease_ms", DEFAULT_LEASE_MS, LEAST_LEASE_MS, MOST_LEASE_MS),
    poolSize: integer("pool_size", DEFAULT_POOL_SIZE, 1, 1000),
  };
}
