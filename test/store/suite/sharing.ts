import { describe, expect, test } from "vitest";
import { eventually, type NewPlace, open, openPair, startChild } from "../support.ts";

/** Resolves once everything that a store has asked of one lock so far is in the database. */
const tickets = async (count, query) =>
  eventually(async () => expect(await query("SELECT id FROM tickets")).toHaveLength(count));

/** In a hasty place, a killed process is soon known to be dead. */
export function describeSharing(
  newPlace: NewPlace,
  newHastyPlace: NewPlace,
  query: (place, sql: string) => Promise<unknown[]>,
) {
  describe("sharing a database", () => {
    test("a lock goes to each owner's waiters in order of arrival, passing over those that left", async () => {
      const place = await newPlace();
      const [a, b] = [await open(place), await open(place)];
      const held = await a.locks.acquire("\0name");
      const leaver = new AbortController();
      const order = [];
      const turns = [];
      for (const [index, store] of [b, a, a, b, a, b].entries()) {
        const turn = store.locks.acquire("\0name", index === 2 ? leaver.signal : undefined);
        turns.push(
          turn.then(
            (lock) => order.push(index) && lock.release(),
            (reason) => order.push(reason),
          ),
        );
        await tickets(index + 2, (sql) => query(place, sql));
      }
      expect(await b.locks.tryAcquire("\0name")).toBeUndefined();
      leaver.abort("left");
      await held.release();
      await Promise.all(turns);
      expect(order).toEqual(["left", 0, 1, 3, 4, 5]);
      expect(await b.locks.tryAcquire("\0name")).toBeDefined();
      expect(await a.locks.tryAcquire("\0name")).toBeUndefined();
    });

    test("a waiter that leaves at once holds nothing, and closing ends both waits and holds", async () => {
      const [a, b] = await openPair(newPlace);
      const leaver = new AbortController();
      const left = a.locks.acquire("x", leaver.signal);
      leaver.abort("left");
      await expect(left).rejects.toBe("left");
      await expect(a.locks.acquire("x", leaver.signal)).rejects.toBe("left");
      await b.locks.acquire("x");
      const refused = expect(b.locks.acquire("x")).rejects.toMatchObject({ status: 503 });
      const next = a.locks.acquire("x");
      await b.close();
      await Promise.all([refused, next]);
    });

    test("processes that open a new database at once all succeed, and lose no update", async () => {
      const place = await newPlace();
      const children = [1, 2, 3].map(() => startChild(place));
      await Promise.all(children.map((child) => child.do("ready")));
      await Promise.all(children.map((child) => child.do("open")));
      await Promise.all(children.map((child) => child.do("increment", 20)));
      const { sessions } = await open(place);
      expect([await sessions.value("s", "n"), await sessions.note("s", "n")]).toEqual(["60", "60"]);
    });

    test("the runs and locks of a killed process pass on", async () => {
      const place = await newHastyPlace();
      const child = startChild(place);
      const owner = await child.do("open");
      const id = await child.do("addRun", "running");
      await child.do("lock", "s");
      const store = await open(place);
      const next = store.locks.acquire("s");
      expect([await store.runs.claim(id), await store.isAlive(owner)]).toEqual([undefined, true]);
      await child.kill();
      await next;
      expect([await store.runs.orphans(0, 9), await store.isAlive(owner)]).toEqual([[id], false]);
      expect(await store.runs.claim(id)).toMatchObject({ id, owner: store.owner });
    });

    test("a store that is left open keeps no process alive", async () => {
      const child = startChild(await newPlace());
      await child.do("open");
      await child.do("idle");
      child.disconnect();
      expect(await child.exited).toEqual([0, null]);
    });

    test("a chore is done once an interval, by one owner, even after it has failed", async () => {
      const stores = await openPair(newPlace);
      const done = { often: 0, seldom: 0 };
      for (const store of stores) {
        await store.schedule("seldom", 1e9, async () => void done.seldom++);
        await store.schedule("often", 100, async () => Promise.reject(new Error(`failure ${++done.often}`)));
      }
      await eventually(() => expect(done.often).toBeGreaterThan(1));
      expect(done.seldom).toBe(1);
    });
  });
}
