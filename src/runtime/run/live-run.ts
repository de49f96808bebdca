import { setTimeout as sleep } from "node:timers/promises";
import type { Hooks, Rules } from "../../policy/types.ts";
import type { Pending, Run, RunStatus } from "../../shared/api.ts";
import { messageOf, Refusal } from "../../shared/errors.ts";
import type { Inbox, NewRun, RunState, RunWrite, WriteOutcome } from "../../store/types.ts";
import type { Catalog } from "../../tools/catalog/catalog.ts";
import type { Tool } from "../../tools/types.ts";
import type { Call } from "../call/call.ts";
import { clientTool } from "../call/client-tools.ts";
import type { Answered } from "../call/questions.ts";
import { CallTable } from "../call/table.ts";
import { faults } from "../program/faults.ts";
import { Program } from "../program/program.ts";
import type { Entry, Spec } from "../record/entries.ts";
import type { History, Result } from "../record/history.ts";
import { Ledger } from "../record/ledger.ts";
import { type Reply, shown, toState } from "../record/state.ts";
import { type RecordOwner, RecordWriter } from "../record/writer.ts";
import type { Reuse } from "../reuse.ts";
import { endSession, type Services } from "../services.ts";
import type { RunObserver } from "../types.ts";
import type { Body, BodyHost, Ending } from "./body.ts";
import { RunClock, startTimer } from "./clock.ts";
import { DirectCall } from "./direct-call.ts";
import { RunNotes } from "./notes.ts";
import { openCallWarnings } from "./output.ts";
import { replyFor } from "./reply.ts";
import { oversizedValue, SessionTurn, storeFullMessage } from "./turn.ts";

/** A waiting run keeps its runner, and its place in memory, this long: a quick answer then needs no replay. */
const WAITING_GRACE_MS = 1000;
const CLOSE_CALLS = { graceful: { graceMs: 2000, abortMs: 0 }, forced: { graceMs: 0, abortMs: 250 } };
/** A caller waits this long for the database to come back before being told. The run itself waits on. */
const OUTAGE_PATIENCE_MS = 10_000;
const MiB = 1024 * 1024;

export interface RunOrigin {
  id: string;
  spec: Spec;
  rules: Rules;
  reuse: Reuse | undefined;
  from: { create: NewRun } | { history: History; pending: Pending[] };
  /** It has left this process. `stranded` if it may still be on record as this process's. */
  onGone(run: LiveRun, stranded: boolean): void;
}

/** A run while it is in this process. It owns the status, and every ending passes through `finish`. */
export class LiveRun implements BodyHost, RecordOwner {
  readonly id: string;
  readonly spec: Spec;
  readonly rules: Rules;
  readonly reuse: Reuse | undefined;
  readonly hooks: Hooks;
  readonly ledger: Ledger;
  readonly notes: RunNotes;
  readonly calls: CallTable;
  readonly clock: RunClock;
  readonly turn: SessionTurn | undefined;
  status: RunStatus = "queued";
  /** The questions that have been shown, and not answered. */
  pending: Pending[];
  expiresAt: number | undefined;
  /** Why its record could not be written, if that is why it has gone. */
  failure: unknown;
  readonly #services: Services;
  readonly #onGone: RunOrigin["onGone"];
  readonly #record: RecordWriter;
  readonly #body: Body;
  readonly #clientTools: Tool[] | undefined;
  readonly #observers: RunObserver[];
  /** The run's age when `performance.now()` was 0. */
  readonly #ageOffset: number;
  readonly #answerIds = new Set<string>();
  #history: History | undefined;
  #recovered: Call[];
  #answers: Answered[] = [];
  /** `paused` while it gets its session's turn back; `leaving` from its ending or hand-over until it has `gone`. */
  #phase: "paused" | "going" | "leaving" | "gone" = "paused";
  #stateChanged = true;
  #reviewing = false;
  #graceTimer: NodeJS.Timeout | undefined;
  #releasing: Promise<void> | undefined;
  #confirming: Promise<void> | undefined;
  /** The last reply, while it still holds. */
  #reply: Run | undefined;
  #waiters: PromiseWithResolvers<Run | undefined> | undefined;

  constructor(services: Services, { id, spec, rules, reuse, from, onGone }: RunOrigin) {
    const { store, pool, hooks, observers } = services;
    const { source, session, options, traceparent } = spec;
    const history = "history" in from ? from.history : undefined;
    this.id = id;
    this.spec = spec;
    this.rules = rules;
    this.reuse = reuse;
    this.hooks = hooks;
    this.pending = "history" in from ? from.pending : [];
    this.ledger = history?.ledger ?? new Ledger();
    this.#services = services;
    this.#onGone = onGone;
    this.#history = history;
    this.#ageOffset = Date.now() - spec.createdAt - performance.now();
    this.#record = new RecordWriter(id, store.runs, this, "history" in from ? from.history : from);
    const record = { recorded: this.ledger.notes, append: (entry: Entry, text: string) => this.append(entry, text) };
    this.notes = new RunNotes(session ?? { name: id, key: id }, session && store.sessions, record);
    this.turn = session && new SessionTurn(store, session.key);
    this.clock = new RunClock(this.ledger.elapsed, options.timeout_ms, () =>
      this.finish({ error: faults.timeout(options.timeout_ms) }),
    );
    this.calls = new CallTable(this);
    this.#clientTools = "code" in source ? source.client_tools?.map(clientTool) : undefined;
    this.#body = "code" in source ? new Program(this, source, pool, store.runs) : new DirectCall(this, source);
    const kind = "code" in source ? "program" : "call";
    const info = { id, kind, caller: spec.caller.name, resumed: history !== undefined, traceparent } as const;
    this.#observers = observers.map((observer) => observer.run(info));
    this.#recovered = history?.open.map((open) => this.calls.adopt(open)) ?? [];
    if (history?.ledger.hasTurns) this.status = "running";
  }

  get catalog(): Catalog {
    return this.#services.registry.catalog(this.rules, this.spec.caller, this.#clientTools);
  }

  get recordBytes(): number {
    return this.#record.bytes;
  }

  get isWaiting(): boolean {
    return this.status === "waiting";
  }

  get isGone(): boolean {
    return this.#phase === "gone";
  }

  get #isOver(): boolean {
    return this.#phase === "leaving" || this.#phase === "gone";
  }

  start(): void {
    const history = this.#history;
    this.#history = undefined;
    this.#withTurn(() => this.#body.start(history));
  }

  view(): Run {
    return this.#reply ?? shown(replyFor(this, this.status, this.pending).run);
  }

  /** The next reply: when it has ended or is waiting. Undefined if it left this process without one. */
  settled(): Promise<Run | undefined> {
    if (this.#reply || this.isGone) return Promise.resolve(this.#reply);
    this.#waiters ??= Promise.withResolvers();
    return this.#waiters.promise;
  }

  flush(): Promise<WriteOutcome> {
    return this.#record.flush();
  }

  /** False if the run has left this process, and so must be claimed. */
  async receive({ answers, cancelled }: Inbox): Promise<boolean> {
    while (this.#releasing) await this.#releasing;
    if (cancelled) this.finish({ error: faults.cancelled() });
    if (this.#isOver) return !this.isGone;
    const fresh = answers.filter(({ id }) => !this.#answerIds.has(id));
    if (fresh.length === 0) return true;
    for (const { id, text } of fresh) {
      this.#answerIds.add(id);
      this.#answers.push(JSON.parse(text) as Answered);
    }
    this.pending = this.pending.filter(({ id }) => !this.#answerIds.has(id));
    if (this.isWaiting) this.#wake();
    else this.review();
    return true;
  }

  finish(ending: Ending): void {
    if (this.#isOver) return;
    this.#halt();
    this.#conclude(ending).catch((error: unknown) => this.onWriterStopped(error));
  }

  /** Lets the tools at work finish, and leaves the rest on record for another process. */
  async handOver(graceMs: number): Promise<void> {
    while (this.#releasing) await this.#releasing;
    if (this.#isOver) return;
    this.#halt();
    this.#setStatus(this.status);
    await this.calls.drain(graceMs);
    this.calls.abandon();
    await this.#record.flush();
    this.#leave(this.view());
  }

  age(): number {
    return Math.round((this.#ageOffset + performance.now()) * 100) / 100;
  }

  awaitTool(name: string | undefined): Promise<void> | undefined {
    const { registry } = this.#services;
    return name !== undefined && registry.has(name) ? undefined : registry.settle(name);
  }

  append(entry: Entry, payload = ""): void {
    this.ledger.apply(entry, payload);
    this.#record.append(entry, payload);
    const { limits } = this.rules.grants;
    if (this.#record.bytes > limits.recordBytes && !this.#isOver)
      queueMicrotask(() => this.finish({ error: faults.record(limits) }));
  }

  async makeDurable(): Promise<void> {
    // After a long pause another process may have the run. A write that goes through on a live lease shows otherwise.
    while ((await this.#record.flush()) === "written") {
      if (this.#services.store.holdsLease()) return;
      await sleep(100);
    }
    throw new Error("The run has left this process.");
  }

  /** Finds out whether another process has taken the run. If one has, the run leaves this one. */
  doubtOwnership(): void {
    if (this.#confirming || !this.#record.isCreated) return;
    this.#confirming = this.makeDurable().then(() => {
      this.#confirming = undefined;
    });
    this.#confirming.catch(() => {});
  }

  confirmOwnership(): Promise<void> | undefined {
    if (!this.#services.store.holdsLease()) this.doubtOwnership();
    return this.#confirming;
  }

  async persist<Value>(read: () => Promise<Value>): Promise<Value> {
    for (;;) {
      try {
        return await read();
      } catch (error) {
        if (!(error instanceof Refusal) || this.#isOver) throw error;
      }
      await sleep(250);
    }
  }

  observeCall(call: Call): void {
    if (this.#observers.length === 0) return;
    const name = this.#services.registry.has(call.name) ? call.name : "unknown";
    const tool = this.#clientTools?.some((own) => own.name === call.name) ? "client" : name;
    call.onSettled = this.#observers.map((observer) => observer.call(tool, call.id));
  }

  onResult(result: Result): void {
    this.#body.deliver(result);
    this.review();
  }

  onRunning(): void {
    this.clock.start();
    if (this.status === "queued") this.#setStatus("running");
  }

  onCaughtUp(): void {
    this.#giveAnswers();
    for (const call of this.#recovered.splice(0)) this.calls.start(call);
    this.review();
  }

  /** Deferred until the promise jobs have run, so that results that are ready together travel together. */
  review(): void {
    if (this.#reviewing) return;
    this.#reviewing = true;
    queueMicrotask(() => process.nextTick(this.#advance));
  }

  takeChanges(): { state: RunState | undefined; notes: RunWrite["notes"] } {
    const state = this.#stateChanged ? toState(replyFor(this, this.status, this.pending), this.expiresAt) : undefined;
    this.#stateChanged = false;
    return { state, notes: this.notes.takeUnsaved() };
  }

  onOutage({ status, code, message }: Refusal, forMs: number): boolean {
    // A run that is not on record has had no side effect, so it can simply be refused.
    if (!this.#record.isCreated) return false;
    if (forMs > OUTAGE_PATIENCE_MS) {
      this.#takeWaiters()?.reject(
        new Refusal(status, code, `${message} Run ${this.id} is kept, and goes on when that is mended.`),
      );
    }
    return true;
  }

  onWriterStopped(cause: unknown): void {
    if (cause !== undefined) {
      this.#services.log.error({ run: this.id, reason: messageOf(cause) }, "could not record a run");
      this.failure = cause;
      this.#takeWaiters()?.reject(cause);
    }
    this.drop(cause !== undefined);
  }

  /** Forgets the run, writing nothing more. */
  drop(stranded = false): void {
    this.#halt();
    this.#leave(undefined, stranded);
  }

  readonly #advance = (): void => {
    this.#reviewing = false;
    if (this.#phase !== "going") return;
    const { calls } = this;
    const { limits } = this.rules.grants;
    if (calls.heldChars + this.#body.heldChars > 2 * limits.memoryMb * MiB) {
      this.finish({ error: faults.backlog(limits) });
    } else if (this.isWaiting) {
      if (calls.questions.size === 0) this.#wake();
      else if (!calls.isChecking) this.#wait();
    } else {
      if (this.#recovered.length === 0) this.#giveAnswers();
      this.#body.advance();
      if (!this.#body.isIdle || calls.isChecking || this.reuse?.releaseNext()) return;
      if (calls.questions.size > 0) this.#wait();
    }
  };

  #giveAnswers(): void {
    if (this.#answers.length > 0) for (const answered of this.#answers.splice(0)) this.calls.answer(answered);
  }

  #setStatus(status: RunStatus): void {
    this.status = status;
    this.#stateChanged = true;
    const pending = status === "waiting" ? this.pending : [];
    this.append({ t: "status", status, pending, elapsed: this.clock.elapsed, cpuMs: this.#body.cpuMs });
  }

  /** Also called while waiting, when a call that went on meanwhile has ended or asked something. */
  #wait(): void {
    this.#graceTimer ??= startTimer(WAITING_GRACE_MS, () => this.#rest()).unref();
    const { pending } = this.calls.questions;
    if (
      this.isWaiting &&
      pending.length === this.pending.length &&
      pending.every((one, index) => one === this.pending[index])
    )
      return;
    this.pending = pending;
    this.#reply = undefined;
    this.expiresAt ??= Date.now() + this.rules.grants.limits.waitMs;
    this.clock.stop();
    this.turn?.giveUp();
    this.#setStatus("waiting");
    void this.#record.flush().then((outcome) => {
      if (outcome !== "written" || this.#isOver || !this.isWaiting || this.pending !== pending) return;
      this.notes.forgetRecent();
      this.#reply = this.view();
      this.#takeWaiters()?.resolve(this.#reply);
    });
  }

  #rest(): void {
    this.#graceTimer = undefined;
    this.#body.rest();
    if (Date.now() >= (this.expiresAt ?? 0)) {
      this.finish({ error: faults.expired(this.rules.grants.limits) });
      return;
    }
    this.#graceTimer = startTimer(WAITING_GRACE_MS, () => this.#rest()).unref();
    if (!this.calls.isParked || this.#releasing) return;
    this.#releasing = this.#release().then(() => {
      this.#releasing = undefined;
    });
  }

  async #release(): Promise<void> {
    const { runs } = this.#services.store;
    try {
      if ((await this.#record.flush()) !== "written" || this.#isOver) return;
      if (await runs.release(this.id, this.#answerIds.size)) {
        this.#halt();
        this.#leave(this.view());
      } else {
        void this.receive(await runs.inbox(this.id));
      }
    } catch {
      // The database is down. The run stays here, and the timer tries again.
    }
  }

  #wake(): void {
    clearTimeout(this.#graceTimer);
    this.#graceTimer = undefined;
    this.expiresAt = undefined;
    this.#reply = undefined;
    this.#setStatus("running");
    this.clock.start();
    this.#withTurn(() => this.review());
  }

  /** Goes on once the run has its session's turn again, if it had it before. */
  #withTurn(goOn: () => void): void {
    if (this.#isOver) return;
    const { turn, ledger } = this;
    if (!turn || !ledger.tookTurn) {
      this.#phase = "going";
      goOn();
      return;
    }
    this.#phase = "paused";
    this.clock.start();
    this.persist(() => turn.retake(ledger.reads)).then(
      (error) => {
        if (error) this.finish({ error });
        if (this.#isOver) return;
        this.#phase = "going";
        goOn();
      },
      (error: unknown) => this.finish({ error: { code: "unavailable", message: messageOf(error) } }),
    );
  }

  #halt(): void {
    if (this.#isOver) return;
    this.#phase = "leaving";
    this.#reply = undefined;
    clearTimeout(this.#graceTimer);
    this.clock.stop();
    this.#body.stop();
  }

  async #conclude(ending: Ending): Promise<void> {
    const { limits } = this.rules.grants;
    const open = await this.calls.close(ending.graceful ? CLOSE_CALLS.graceful : CLOSE_CALLS.forced);
    const warnings = [...(ending.warnings ?? []), ...openCallWarnings(open, !ending.error)];
    if (!this.spec.session) await endSession(this.#services, this.id);
    const replyWith = (error: Ending["error"]): Reply =>
      replyFor(this, error ? "failed" : "completed", [], { ...ending, warnings, error });

    const stored = this.turn && ending.stored?.size ? ending.stored : undefined;
    const commit = stored && this.turn?.commitOf(stored, limits);
    const oversized = stored && oversizedValue(stored, limits);
    let reply = replyWith(
      ending.error ??
        (oversized ? { code: "too_large", message: oversized } : stored && !commit ? faults.turnLost() : undefined),
    );
    this.#stateChanged = false;
    let outcome = await this.#record.finish({ state: toState(reply), commit: reply.run.error ? undefined : commit });
    if (outcome === "store_full" || outcome === "lock_lost") {
      reply = replyWith(
        outcome === "lock_lost" ? faults.turnLost() : { code: "too_large", message: storeFullMessage(limits) },
      );
      outcome = await this.#record.finish({ state: toState(reply) });
    }
    if (outcome === "written") this.status = reply.run.status;
    this.#leave(outcome === "written" ? reply.run : undefined);
  }

  #leave(reply: Run | undefined, stranded = false): void {
    if (this.isGone) return;
    this.#phase = "gone";
    this.#reply = reply;
    this.#record.stop();
    this.calls.abandon();
    this.turn?.giveUp();
    this.#onGone(this, stranded);
    for (const observer of this.#observers) observer.end(reply ?? this.view());
    this.#takeWaiters()?.resolve(reply);
  }

  #takeWaiters(): PromiseWithResolvers<Run | undefined> | undefined {
    const waiters = this.#waiters;
    this.#waiters = undefined;
    return waiters;
  }
}
