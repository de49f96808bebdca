import { describe, expect, test } from "vitest";
import { addRun, chunk, commit, eventually, type NewPlace, newRun, open, openPair, runId, state } from "../support.ts";

const ids = (rows) => rows.map(({ id }) => id);
const MiB = 1024 * 1024;

export function describeRuns(newPlace: NewPlace) {
  describe("runs", () => {
    test("a whole run, written at once, is there after a restart", async () => {
      const place = await newPlace();
      const store = await open(place);
      const [id, create, chunks] = [runId(), newRun({ idempotencyKey: "k" }), [chunk(1, 3, { text: '["é😀"]\n[2]' })]];
      const notes = { session: "s", texts: new Map([["read", "{}"]]) };
      expect(await store.runs.write({ id, create, chunks, notes, state: state("completed") })).toBe("written");
      await store.close();
      await expect(store.runs.get(id)).rejects.toMatchObject({ status: 503 });

      const { runs, sessions } = await open(place);
      const row = { id, ...create, ...state("completed"), owner: undefined, undone: false };
      expect(await runs.get(id)).toEqual(row);
      expect(await runs.head(id)).toEqual({ ...row, spec: undefined, detail: undefined });
      expect(await Array.fromAsync(runs.chunks(id))).toEqual(chunks);
      expect(await sessions.note("s", "read")).toBe("{}");
      await runs.markUndone(id);
      expect(await runs.findByKey("ann", "k")).toEqual({ ...row, undone: true });
      expect([await runs.get("a\0b"), await runs.head("a\0b"), await runs.claim("a\0b")]).toEqual([
        undefined,
        undefined,
        undefined,
      ]);
    });

    test("an idempotency key is any string, and is used once by each caller", async () => {
      const [a, b] = await openPair(newPlace);
      const long = Array.from({ length: 400 }, () => crypto.randomUUID()).join("");
      for (const idempotencyKey of ["", "a\0b", "\ud800", "\ud801", `${long}1`, `${long}2`]) {
        const write = (store) =>
          store.runs.write({ id: runId(), create: newRun({ idempotencyKey }), state: state("running") });
        expect((await Promise.all([write(a), write(b)])).sort()).toEqual(["duplicate", "written"]);
        expect(await b.runs.findByKey("ann", idempotencyKey)).toMatchObject({ idempotencyKey });
        expect(await b.runs.findByKey("bob", idempotencyKey)).toBeUndefined();
        await addRun(a, "completed", { caller: "bob", idempotencyKey });
      }
    });

    test("a write that is sent again has one effect", async () => {
      const store = await open(await newPlace());
      const start = {
        id: runId(),
        create: newRun({ idempotencyKey: "k" }),
        chunks: [chunk(1, 2)],
        state: state("running"),
      };
      const lock = await store.locks.acquire("s");
      const values = { session: "s", values: new Map([["n", "1"]]), lock, maxBytes: 100 };
      const end = { id: start.id, chunks: [chunk(3, 3)], state: state("completed"), commit: values };
      const whole = { ...start, ...end, id: runId(), create: newRun() };
      for (const write of [start, start, end, whole]) expect(await store.runs.write(write)).toBe("written");
      await lock.release();
      await commit(store, "s", [["n", "2"]]);

      for (const write of [end, whole]) expect(await store.runs.write(write)).toBe("written");
      expect(await store.sessions.value("s", "n")).toBe("2");
      expect(await store.runs.write({ id: start.id, chunks: [chunk(4, 4)], state: state("failed") })).toBe("fenced");
      expect(await Array.fromAsync(store.runs.chunks(start.id))).toEqual([chunk(1, 2), chunk(3, 3)]);
    });

    test("a refused commit takes the rest of its write with it", async () => {
      const { runs, locks, sessions } = await open(await newPlace());
      const lock = await locks.acquire("s");
      const write = (maxBytes) => ({
        id: runId(),
        create: newRun(),
        state: state("completed"),
        notes: { session: "s", texts: new Map([["n", "1"]]) },
        commit: { session: "s", values: new Map([["key", '"value"']]), lock, maxBytes },
      });
      expect(await runs.write(write(9))).toBe("store_full");
      await lock.release();
      expect(await runs.write(write(10))).toBe("lock_lost");
      expect([await runs.list({ limit: 9 }), await sessions.notes("s", ""), await sessions.values("s")]).toEqual([
        [],
        [],
        new Map(),
      ]);
    });

    test("chunks are read in order, from an entry or for some calls, however large or many", async () => {
      const store = await open(await newPlace());
      const chunks = Array.from({ length: 1100 }, (_, n) => chunk(2 * n + 1, 2 * n + 2, { firstCall: n, lastCall: n }));
      chunks[3].text = "é".repeat(3 * MiB);
      const id = await addRun(store, "completed", { chunks });
      const read = (filter) => Array.fromAsync(store.runs.chunks(id, filter));
      expect(await read({})).toEqual(chunks);
      expect(await read({ after: 2197 })).toEqual(chunks.slice(1098));
      expect(await read({ calls: { from: 5, to: 6 } })).toEqual(chunks.slice(5, 7));
      expect(await read({ after: 1e30, calls: { from: 0, to: Infinity } })).toEqual([]);

      const reader = store.runs.chunks(id)[Symbol.asyncIterator]();
      await reader.next();
      await store.runs.prune({ finishedAfter: 0, bytes: 0 });
      await expect(Array.fromAsync({ [Symbol.asyncIterator]: () => reader })).rejects.toMatchObject({ status: 410 });
    });

    test("lists are filtered and paged, newest first, past many runs that do not match", async () => {
      const store = await open(await newPlace());
      const failed = await addRun(store, "failed", { caller: "bob", session: "t", kind: "call" });
      const waiting = await addRun(store, "waiting");
      const many = await Promise.all(Array.from({ length: 510 }, () => addRun(store, "completed")));
      const list = async (filter) => ids(await store.runs.list({ limit: 3, ...filter }));
      expect(await list({})).toEqual(many.slice(-3).reverse());
      expect(await list({ before: many[1] })).toEqual([many[0], waiting, failed]);
      expect(await list({ status: "completed", limit: 5000 })).toEqual(many.toReversed());
      expect(await list({ status: "waiting" })).toEqual([waiting]);
      for (const filter of [{ caller: "bob" }, { session: "t" }, { kind: "call" }, { status: "failed" }]) {
        expect(await list(filter)).toEqual([failed]);
      }
      expect(await store.runs.prune({ finishedAfter: 0, bytes: 0 })).toBe(511);
      expect(await list({})).toEqual([waiting]);
    });

    test("answers are added all or none, once, and reach the owner", async () => {
      const [a, b] = await openPair(newPlace);
      const heard = [];
      a.onInbox((id) => heard.push(id));
      const id = await addRun(a, "waiting");
      const answer = (id) => ({ id, text: "true" });
      const race = await Promise.all([a, b].map(({ runs }) => runs.answer(id, [answer("9"), answer("\0")])));
      expect(race.sort()).toEqual(["added", "repeated"]);
      expect(await b.runs.answer(id, [answer("2"), answer("9")])).toBe("repeated");
      expect(await b.runs.answer(id, [answer("2"), answer("2")])).toBe("repeated");
      expect(await b.runs.answer(id, [answer("1")])).toBe("added");
      expect(await a.runs.inbox(id)).toEqual({ answers: ["9", "\0", "1"].map(answer), cancelled: false });
      expect(await a.runs.head(id)).toMatchObject({ status: "running", owner: a.owner });
      expect(await a.runs.release(id, 2)).toBe(false);

      const other = await addRun(a, "running");
      await b.runs.requestCancel(other);
      await eventually(() => expect(new Set(heard)).toEqual(new Set([id, other])));
      expect(await a.runs.release(other, 0)).toBe(false);

      await b.runs.requestCancel(id);
      await a.runs.write({ id, state: state("failed") });
      await b.runs.requestCancel(id);
      expect(await b.runs.answer(id, [answer("3")])).toBe("ended");
      expect(await b.runs.inbox(id)).toEqual({ answers: [], cancelled: false });
    });

    test("a run has one owner, and only the owner writes", async () => {
      const [a, b] = await openPair(newPlace);
      const id = await addRun(a, "waiting");
      expect([await a.runs.claim(id), await b.runs.claim(id)]).toEqual([undefined, undefined]);
      expect(await b.runs.write({ id, chunks: [chunk(1, 1)] })).toBe("fenced");
      expect(await a.runs.release(id, 0)).toBe(true);
      expect(await a.runs.write({ id, chunks: [chunk(1, 1)] })).toBe("fenced");
      const claims = await Promise.all([a, b, a, b].map(({ runs }) => runs.claim(id)));
      expect(claims.filter(Boolean)).toEqual([await a.runs.get(id)]);
      expect(await Array.fromAsync(a.runs.chunks(id))).toEqual([]);
    });

    test("orphans are the runs that need an owner", async () => {
      const [a, b] = await openPair(newPlace);
      await addRun(a, "completed");
      await addRun(a, "waiting", { expiresAt: 2000 });
      const [running, expired] = [await addRun(a, "running"), await addRun(a, "waiting", { expiresAt: 999 })];
      const [cancelled, answered] = [await addRun(a, "waiting"), await addRun(a, "waiting")];
      await b.runs.requestCancel(cancelled);
      await b.runs.answer(answered, [{ id: "1", text: "1" }]);
      await a.runs.write({ id: answered, state: state("waiting") });
      expect([await b.runs.orphans(1000, 9), await b.isAlive(a.owner)]).toEqual([[], true]);
      await a.close();
      expect([a.holdsLease(), b.holdsLease(), await b.isAlive(a.owner)]).toEqual([false, true, false]);
      expect(await b.runs.orphans(1000, 9)).toEqual([running, expired, cancelled, answered]);
      expect(await b.runs.claim(running)).toMatchObject({ owner: b.owner });
      expect(await b.runs.orphans(1000, 1)).toEqual([expired]);
    });

    test("pruning takes the oldest finished runs, with what is kept under their ids", async () => {
      const store = await open(await newPlace());
      const unfinished = await addRun(store, "waiting", { chunks: [chunk(1, 1, { text: "1".repeat(MiB) })] });
      const huge = await addRun(store, "completed", {
        chunks: [1, 2, 3].map((n) => chunk(n, n, { text: "1".repeat(3 * MiB) })),
      });
      const noted = await addRun(store, "running");
      await store.sessions.setNotes(noted, new Map([["copy", "1".repeat(60_000)]]));
      await store.sessions.setNotes(`${noted}\nchild`, new Map([["plan", "1"]]));
      await store.runs.write({ id: noted, state: state("failed") });
      const newest = await addRun(store, "completed", { chunks: [chunk(1, 1, { text: "1".repeat(60_000) })] });

      expect(await store.runs.prune({ finishedAfter: 0, bytes: 10 * MiB })).toBe(0);
      expect(await store.runs.prune({ finishedAfter: 0, bytes: 100_000 })).toBe(2);
      expect(ids(await store.runs.list({ limit: 9 }))).toEqual([newest, unfinished]);
      expect(await Array.fromAsync(store.runs.chunks(huge))).toEqual([]);
      expect([await store.sessions.notes(noted, ""), await store.sessions.notes(`${noted}\nchild`, "")]).toEqual([
        [],
        [],
      ]);
      expect(await store.runs.prune({ finishedAfter: Date.now() + 1, bytes: Infinity })).toBe(1);
      expect(ids(await store.runs.list({ limit: 9 }))).toEqual([unfinished]);
    });

    test("watchers hear of changes by any owner, until they stop", async () => {
      const [a, b] = await openPair(newPlace);
      const id = await addRun(a, "running");
      const topic = `it's \\ \0 ${"long ".repeat(4000)}`;
      const heard = new Set();
      const stop = b.watch(id, () => heard.add("stopped"));
      for (const [name, store] of Object.entries({ a, b })) {
        store.watch(id, () => heard.add(`${name} run`));
        store.watch(topic, () => heard.add(`${name} topic`));
      }
      a.watch(id, () => expect.unreachable("a watcher that throws harms nobody"));
      stop();
      expect(await a.runs.write({ id, chunks: [chunk(1, 1)] })).toBe("written");
      await b.announce(topic);
      await eventually(() => expect(heard).toEqual(new Set(["a run", "b run", "a topic", "b topic"])));
    });
  });
}
