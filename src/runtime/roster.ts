import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunError } from "../shared/api.ts";
import { messageOf, Refusal } from "../shared/errors.ts";
import type { RunRow } from "../store/types.ts";
import { faults } from "./program/faults.ts";
import { parseSpec, RECORD_FORMAT, type Spec } from "./record/entries.ts";
import { loadHistory } from "./record/history.ts";
import { isExpired, isFinal, summaryOf } from "./record/state.ts";
import { Reuse } from "./reuse.ts";
import { LiveRun, type RunOrigin } from "./run/live-run.ts";
import { grantsToday } from "./scope.ts";
import type { Services } from "./services.ts";
import { type Caller, LOCAL_CALLER } from "./types.ts";

/** When a service stops, short runs get this long to end by themselves before they are handed over. */
const DRAIN_MS = 1000;
const STRANDED_KEPT = 10_000;
const RETRIED_AT_ONCE = 100;

/** The runs that are in this process: admits new ones, takes over recorded ones, and lets them all go at the end. */
export class Roster {
  readonly #services: Services;
  readonly #live = new Map<string, LiveRun>();
  readonly #adopting = new Map<string, Promise<LiveRun | undefined>>();
  /** Runs that may be on record as ours though they are not here, since the database failed at the wrong moment. */
  readonly #stranded = new Map<string, { abandoned: boolean }>();
  readonly #closing = new AbortController();
  readonly #closed = new AbortController();

  constructor(services: Services) {
    this.#services = services;
    setMaxListeners(0, this.closing, this.closed);
    services.store.onInbox((id) => void this.#readInbox(id));
    services.store.onLapse(() => {
      for (const run of this.all()) run.custody.doubt();
    });
  }

  /** Aborts when the runtime starts to close. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** Aborts once every run has left. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  get size(): number {
    return this.#live.size;
  }

  get(id: string): LiveRun | undefined {
    return this.#live.get(id);
  }

  all(): IteratorObject<LiveRun> {
    return this.#live.values();
  }

  checkOpen(): void {
    if (this.closing.aborted) throw new Refusal(503, "shutting_down", "The runtime is closing, and takes no new work.");
  }

  /** Refuses a new run if there is no room for it. */
  checkRoom(caller: Caller): void {
    this.checkOpen();
    const { queuedRuns, runsPerToken } = this.#services.config.limits;
    if (this.#live.size < Math.min(queuedRuns, runsPerToken)) return;
    let queued = 0;
    let callers = 0;
    for (const run of this.#live.values()) {
      if (run.status === "queued") queued++;
      if (run.spec.caller.name === caller.name && !run.isWaiting) callers++;
    }
    if (queued >= queuedRuns && !this.#services.pool.hasReady) {
      throw new Refusal(
        429,
        "queue_full",
        `${queuedRuns} runs are queued already (limits.queuedRuns). Try again shortly.`,
      );
    }
    if (callers >= runsPerToken && caller.name !== LOCAL_CALLER.name) {
      throw new Refusal(
        429,
        "too_many_runs",
        `This token has ${runsPerToken} runs in progress (limits.runsPerToken). Try again when one has ended.`,
      );
    }
  }

  add(origin: Omit<RunOrigin, "onGone">): LiveRun {
    const run = new LiveRun(this.#services, { ...origin, onGone: this.#onGone });
    this.#live.set(run.id, run);
    return run;
  }

  readonly #onGone = (run: LiveRun, stranded: boolean): void => {
    this.#live.delete(run.id);
    if (stranded) this.#strand(run.id, true);
  };

  /** The run, if it is here or could be brought here. `unattended` when no caller asked for it. */
  async take(id: string, unattended = false): Promise<LiveRun | undefined> {
    const here = this.#live.get(id) ?? this.#adopting.get(id);
    if (here || this.closing.aborted) return here;
    const adopting = this.#claim(id, unattended).finally(() => this.#adopting.delete(id));
    this.#adopting.set(id, adopting);
    return adopting;
  }

  async retryStranded(): Promise<void> {
    const outcomes = await Promise.allSettled(
      [...this.#stranded.keys()].slice(0, RETRIED_AT_ONCE).map((id) => this.take(id, true)),
    );
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  /** Fails a run that died with its process now, rather than at the next round, so that it can be reused or undone. */
  async endIfOrphaned(id: string): Promise<void> {
    const head = await this.#services.store.runs.head(id);
    if (!head || head.recoverable || head.status === "waiting" || isFinal(head.status)) return;
    const run = await this.take(id, true);
    if (run?.isOver) await run.settled();
  }

  /** Refuses a run that only another process can carry on. */
  async checkRunnable(id: string): Promise<void> {
    const row = this.#live.has(id) ? undefined : await this.#services.store.runs.get(id);
    if (row) this.#services.policy.intersect(this.#services.policy.root, parseSpec(row.spec).grants);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const { isService, config } = this.#services;
    const graceMs = config.limits.shutdownMs;
    await Promise.allSettled(this.#adopting.values());
    const began = performance.now();
    const isBusy = () => this.all().some((run) => !run.isWaiting);
    while (isService && isBusy() && performance.now() - began < Math.min(DRAIN_MS, graceMs)) await sleep(10);
    for (const run of [...this.all()]) {
      if (isService || run.isWaiting) void run.handOver(graceMs - (performance.now() - began));
      else run.finish({ error: faults.cancelled("The runtime was closed") });
    }
    // Past the grace, only a database that does not answer can be holding a run.
    while (this.#live.size > 0 && performance.now() - began < graceMs + 2500) await sleep(5);
    for (const run of [...this.all()]) run.drop();
    this.#closed.abort();
  }

  #strand(id: string, abandoned: boolean): void {
    if (this.#stranded.size < STRANDED_KEPT && !this.#stranded.has(id)) this.#stranded.set(id, { abandoned });
  }

  async #readInbox(id: string): Promise<void> {
    const run = this.#live.get(id) ?? (await this.#adopting.get(id)?.catch(() => undefined));
    await run
      ?.persist(() => this.#services.store.runs.inbox(id))
      .then(
        (inbox) => run.receive(inbox),
        () => {},
      );
  }

  async #claim(id: string, unattended: boolean): Promise<LiveRun | undefined> {
    const { store } = this.#services;
    const stranded = this.#stranded.get(id);
    try {
      const found = await store.runs.get(id);
      const isOurs = stranded && found?.owner === store.owner && !isFinal(found.status);
      const row = isOurs
        ? found
        : found && (await this.#mayTake(found, unattended))
          ? await store.runs.claim(id)
          : undefined;
      // Its caller was told that it failed, and without a key cannot come back for it.
      const unwanted = stranded?.abandoned && row?.idempotencyKey === undefined;
      const run =
        row &&
        (await this.#load(row, unattended, unwanted ? faults.cancelled("The run could not be recorded") : undefined));
      this.#stranded.delete(id);
      return run;
    } catch (error) {
      this.#strand(id, false);
      throw error;
    }
  }

  /** A run of another workspace or a newer version is left for a process that can run it, unless it is only to be ended. */
  async #mayTake(row: RunRow, unattended: boolean): Promise<boolean> {
    const { store, policy } = this.#services;
    const { format, grants } = JSON.parse(row.spec) as Spec;
    if (format > RECORD_FORMAT) return false;
    if (unattended && !row.recoverable) return this.#isPastWaiting(row);
    if (grants.workspace === policy.root.workspace || isExpired(row)) return true;
    return (await store.runs.inbox(row.id)).cancelled;
  }

  /** A run that waits has not died with its process, even if its inbox holds the answers of an earlier wait. */
  async #isPastWaiting(row: RunRow): Promise<boolean> {
    if (row.status !== "waiting" || isExpired(row)) return true;
    const { answers, cancelled } = await this.#services.store.runs.inbox(row.id);
    const pending = new Set(summaryOf(row).pending.map(({ id }) => id));
    return cancelled || answers.some(({ id }) => pending.has(id));
  }

  async #load(row: RunRow, unattended: boolean, verdict: RunError | undefined): Promise<LiveRun> {
    const { store, policy } = this.#services;
    const spec = parseSpec(row.spec);
    const { grants, reuse, error } = await this.#restore(spec);
    const history = await loadHistory(store.runs, row.id, reuse && ((call) => reuse.next(call.tool, call.args)));
    if (reuse) reuse.hasNewEffect = history.ledger.effects.size > 0;
    const inbox = await store.runs.inbox(row.id);
    const run = this.add({
      id: row.id,
      spec,
      rules: policy.rules(grants),
      reuse,
      from: { history, pending: summaryOf(row).pending },
    });

    const orphaned = unattended && !row.recoverable && faults.crashed("The process that was running it ended");
    const ending =
      verdict ??
      (inbox.cancelled ? faults.cancelled() : isExpired(row) ? faults.expired(grants.limits) : error || orphaned);
    if (ending) run.finish({ error: ending });
    await run.receive(inbox);
    run.start();
    return run;
  }

  /** A run whose profile, folder or reused run is gone cannot go on; it is loaded only to be failed. */
  async #restore(spec: Spec) {
    const { source, caller } = spec;
    try {
      const grants = await grantsToday(this.#services, spec);
      const id = "reuse" in source ? source.reuse : undefined;
      return {
        grants,
        reuse: id === undefined ? undefined : (await Reuse.load(this.#services.store.runs, id, caller.name)).reuse,
      };
    } catch (cause) {
      if (cause instanceof Refusal && cause.status >= 500) throw cause;
      const error: RunError = { code: "unavailable", message: `The run cannot go on: ${messageOf(cause)}` };
      return { grants: spec.grants, error };
    }
  }
}
