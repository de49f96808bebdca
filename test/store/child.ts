// A second process for the store's tests. It performs one action for each message.
import { newId } from "../../src/shared/ids.ts";
import { SILENT } from "../../src/shared/log.ts";
import { openStore } from "../../src/store/open.ts";

const create = { kind: "program", caller: "child", session: "s", createdAt: 1, recoverable: true, spec: "{}" };
const state = (status) => ({ status, summary: "{}", detail: "{}" });
let store;
let lock;
let queued;
let heldAtThaw;

const actions = {
  ready() {},
  async open() {
    store = await openStore({ ...JSON.parse(process.argv[2]), log: SILENT });
    return store.owner;
  },
  async addRun(status, bytes = 2) {
    const id = newId("run");
    const chunks = [{ first: 1, last: 1, firstCall: 0, lastCall: 0, text: "1".repeat(bytes) }];
    await store.runs.write({ id, create, chunks, state: state(status) });
    return id;
  },
  setStatus: (id, status) => store.runs.write({ id, state: state(status) }),
  async lock(name) {
    lock = await store.locks.acquire(name);
  },
  /** Replies at once. `turnCame` waits for the lock. */
  queueFor(name) {
    queued = store.locks.acquire(name);
  },
  turnCame: () => queued.then((turn) => turn.release()),
  commit: (session, key, text) =>
    store.sessions.commit({ session, values: new Map([[key, text]]), lock, maxBytes: 1e6 }),
  async increment(times) {
    const once = async () => {
      const lock = await store.locks.acquire("s");
      const values = new Map([["n", String(Number((await store.sessions.value("s", "n")) ?? 0) + 1)]]);
      await store.sessions.commit({ session: "s", values, lock, maxBytes: 1e6 });
      await lock.release();
      await store.sessions.updateNote("s", "n", (text) => String(Number(text ?? 0) + 1));
    };
    await Promise.all(Array.from({ length: times }, once));
  },
  /** Replies once it is in the middle of a transaction, and stops there. */
  freezeInTransaction: () =>
    store.sessions.updateNote("s", "n", () => {
      process.send({});
      process.kill(process.pid, "SIGSTOP");
      return "frozen";
    }),
  /** Replies, stops, and notes what `holdsLease` says at the instant of the thaw. */
  freezeAndCheckLease() {
    process.send({});
    process.kill(process.pid, "SIGSTOP");
    heldAtThaw = store.holdsLease();
    return new Promise(() => {});
  },
  heldAtThaw: () => heldAtThaw,
  async idle() {
    store.onInbox(() => {});
    const keepAlive = setInterval(() => {}, 1000);
    await new Promise((resolve) => store.schedule("tidy", 1000, async () => resolve(undefined)));
    clearInterval(keepAlive);
  },
};

process.on("message", async ({ action, args }) => {
  try {
    process.send({ result: await actions[action](...args) });
  } catch (error) {
    process.send({ error: { message: error.message, status: error.status, code: error.code } });
  }
});
