/** The column types that differ between the databases. */
export interface Dialect {
  /** Text that sorts by its bytes. */
  key: string;
  /** What only this database needs in the first version. */
  extras: string;
}

/**
 * One script for each version of the format, which takes a database there from the version before.
 * A released script is never edited: add another.
 */
export function migrations({ key, extras }: Dialect): string[] {
  return [
    `
CREATE TABLE runs (
  id ${key} NOT NULL PRIMARY KEY,
  kind TEXT NOT NULL,
  caller ${key} NOT NULL,
  session ${key} NOT NULL,
  status TEXT NOT NULL,
  owner ${key},
  recoverable INTEGER NOT NULL,
  cancelled INTEGER NOT NULL DEFAULT 0,
  undone INTEGER NOT NULL DEFAULT 0,
  created_at BIGINT NOT NULL,
  expires_at BIGINT,
  finished_at BIGINT,
  bytes BIGINT NOT NULL,
  idempotency_index ${key},
  idempotency_key TEXT,
  summary TEXT NOT NULL
);
CREATE INDEX runs_by_session ON runs (session, id);
CREATE INDEX runs_unfinished ON runs (id) WHERE finished_at IS NULL;
CREATE UNIQUE INDEX runs_by_key ON runs (caller, idempotency_index) WHERE idempotency_index IS NOT NULL;

CREATE TABLE parts (
  run ${key} NOT NULL,
  last_entry BIGINT NOT NULL,
  first_entry BIGINT NOT NULL,
  first_call BIGINT NOT NULL,
  last_call BIGINT NOT NULL,
  text TEXT NOT NULL,
  PRIMARY KEY (run, last_entry)
);

CREATE TABLE answers (
  run ${key} NOT NULL,
  id_index ${key} NOT NULL,
  place BIGINT NOT NULL,
  id TEXT NOT NULL,
  text TEXT NOT NULL,
  PRIMARY KEY (run, id_index)
);

CREATE TABLE sessions (
  session ${key} NOT NULL PRIMARY KEY,
  caller ${key} NOT NULL,
  name TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  settings TEXT NOT NULL
);
CREATE INDEX sessions_by_caller ON sessions (caller, session);

CREATE TABLE stored_values (
  session ${key} NOT NULL,
  name_index ${key} NOT NULL,
  name TEXT NOT NULL,
  text TEXT NOT NULL,
  PRIMARY KEY (session, name_index)
);

CREATE TABLE notes (
  session ${key} NOT NULL,
  name_index ${key} NOT NULL,
  name TEXT NOT NULL,
  text TEXT NOT NULL,
  PRIMARY KEY (session, name_index)
);

CREATE TABLE owners (
  id ${key} NOT NULL PRIMARY KEY,
  process TEXT,
  lease_ms BIGINT NOT NULL,
  steady_since BIGINT NOT NULL,
  renewed_at BIGINT NOT NULL
);

CREATE TABLE tickets (
  id ${key} NOT NULL PRIMARY KEY,
  name ${key} NOT NULL,
  place BIGINT NOT NULL,
  owner ${key} NOT NULL
);
CREATE INDEX tickets_in_line ON tickets (name, place);
${extras}`,
  ];
}
