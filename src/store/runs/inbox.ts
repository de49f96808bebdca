import { all, announce, type Database, first, run, runForRows, type Work } from "../database.ts";
import { decode, encode, indexKey } from "../keys.ts";
import type { Topics } from "../topics.ts";
import type { Inbox } from "../types.ts";

const RETRY_MS = 500;

function inboxTopic(owner: string, id: string): string {
  return `inbox ${owner} ${id}`;
}

export function* announceToOwner(id: string, owner: string | null): Work<void> {
  yield* announce(id);
  if (owner !== null) yield* announce(inboxTopic(owner, id));
}

export function* addAnswers(id: string, answers: Inbox["answers"]): Work<"added" | "repeated" | "ended"> {
  const sql = "SELECT owner FROM runs WHERE id = ? AND finished_at IS NULL FOR UPDATE";
  const row = yield* first<{ owner: string | null }>(sql, encode(id));
  if (!row) return "ended";
  const earlier = yield* all<{ id_index: string }>("SELECT id_index FROM answers WHERE run = ?", id);
  const ids = new Set([...earlier.map((answer) => answer.id_index), ...answers.map((answer) => indexKey(answer.id))]);
  if (ids.size < earlier.length + answers.length) return "repeated";
  yield* runForRows(
    "INSERT INTO answers (run, id_index, place, id, text) VALUES",
    answers.map((answer, index) => [id, indexKey(answer.id), earlier.length + index, encode(answer.id), answer.text]),
    "",
  );
  yield* run("UPDATE runs SET status = 'running' WHERE id = ?", id);
  yield* announceToOwner(id, row.owner);
  return "added";
}

export function* requestCancel(id: string): Work<void> {
  const sql = "UPDATE runs SET cancelled = 1 WHERE id = ? AND finished_at IS NULL RETURNING owner";
  const row = yield* first<{ owner: string | null }>(sql, encode(id));
  if (row) yield* announceToOwner(id, row.owner);
}

export function* readInbox(id: string): Work<Inbox> {
  const key = encode(id);
  const answers = yield* all<Inbox["answers"][number]>(
    "SELECT id, text FROM answers WHERE run = ? ORDER BY place",
    key,
  );
  const row = yield* first<{ cancelled: number }>("SELECT cancelled FROM runs WHERE id = ?", key);
  return { answers: answers.map(({ id, text }) => ({ id: decode(id), text })), cancelled: row?.cancelled === 1 };
}

export const HAS_ANSWERS = "EXISTS (SELECT 1 FROM answers WHERE run = runs.id)";

/** Returns a function that stops it. */
export function listenToInbox(database: Database, topics: Topics, owner: string, listener: (id: string) => void) {
  const prefix = inboxTopic(owner, "");
  const sql = `SELECT id FROM runs WHERE finished_at IS NULL AND owner = ? AND (cancelled = 1 OR ${HAS_ANSWERS})`;
  let retry: NodeJS.Timeout | undefined;
  let stopped = false;
  async function catchUp(): Promise<void> {
    clearTimeout(retry);
    if (stopped) return;
    try {
      for (const { id } of await database.read(() => all<{ id: string }>(sql, owner))) topics.deliver(prefix + id);
    } catch {
      retry = setTimeout(catchUp, RETRY_MS).unref();
    }
  }
  topics.listen((topic) => {
    if (topic === undefined) void catchUp();
    else if (topic.startsWith(prefix)) listener(topic.slice(prefix.length));
  });
  return () => {
    stopped = true;
  };
}
