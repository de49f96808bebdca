import { setTimeout as sleep } from "node:timers/promises";
import type { Pending } from "../../shared/api.ts";
import type { Inbox, RunStore } from "../../store/types.ts";
import type { Call } from "../call/call.ts";
import { CLIENT_KEY } from "../call/client-tools.ts";
import type { Answered } from "../call/questions.ts";
import { faults } from "../program/faults.ts";
import type { Body, BodyHost } from "./body.ts";

/** A waiting run keeps its runner, and its place in memory, this long: a quick answer then needs no replay. */
const GRACE_MS = 1000;
/** How long after-hooks may hold up a run that is about to fail. */
const SETTLE_MS = 2000;

interface Waiter extends BodyHost {
  readonly body: Body;
  readonly isOver: boolean;
  receive(inbox: Inbox): Promise<boolean>;
  /** It is on record with no owner, and can be forgotten here. */
  onReleased(): void;
}

/** A run's wait for answers: what it has shown, what has come, and giving up what it holds meanwhile. */
export class Waiting {
  /** The questions that have been shown, and not answered. */
  pending: Pending[];
  expiresAt: number | undefined;
  /** Set while it is not known whether the run is still this process's. Never rejects. */
  releasing: Promise<void> | undefined;
  readonly #run: Waiter;
  readonly #runs: RunStore;
  readonly #answerIds = new Set<string>();
  readonly #answers: Answered[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(run: Waiter, runs: RunStore, pending: Pending[]) {
    this.#run = run;
    this.#runs = runs;
    this.pending = pending;
  }

  /** Begins the wait, or brings it up to date. False if there is nothing new to show. */
  show(): boolean {
    const run = this.#run;
    const { pending } = run.calls.questions;
    const shown = this.pending;
    if (run.isWaiting && pending.length === shown.length && pending.every((one, index) => one === shown[index]))
      return false;
    this.pending = pending;
    this.expiresAt ??= Date.now() + run.rules.grants.limits.waitMs;
    this.#timer ??= setInterval(() => this.#rest(), GRACE_MS).unref();
    return true;
  }

  /** Keeps the answers that are new. False if none is. */
  accept(answers: Inbox["answers"]): boolean {
    const fresh = answers.filter(({ id }) => !this.#answerIds.has(id));
    if (fresh.length === 0) return false;
    for (const { id, text } of fresh) {
      this.#answerIds.add(id);
      this.#answers.push(JSON.parse(text) as Answered);
    }
    this.pending = this.pending.filter(({ id }) => !this.#answerIds.has(id));
    return true;
  }

  giveAnswers(): void {
    if (this.#answers.length > 0) for (const answered of this.#answers.splice(0)) this.#run.calls.answer(answered);
  }

  /**
   * For a run that is about to fail. A client tool has done its work by the time that it answers, so its call is
   * carried through to the record, where `reuse` finds it. No other call goes on.
   */
  async settleClientCalls(unstarted: Call[]): Promise<void> {
    const { calls } = this.#run;
    const given = new Set(this.#answers.map(({ answer }) => answer.id));
    const answered = calls.open.filter((call) => call.begun && given.has(call.questions?.get(CLIENT_KEY)?.id ?? ""));
    const ids = new Set(answered.flatMap((call) => [...(call.questions?.values() ?? [])].map(({ id }) => id)));
    const settled = answered.map(
      (call) =>
        new Promise((resolve) => {
          call.onSettled = [...(call.onSettled ?? []), resolve];
        }),
    );
    for (const one of this.#answers) if (ids.has(one.answer.id)) calls.answer(one);
    for (const call of new Set(unstarted).intersection(new Set(answered))) calls.start(call);
    await Promise.race([Promise.all(settled), sleep(SETTLE_MS, undefined, { ref: false })]);
  }

  /** Keeps the expiry, for a run that goes on waiting elsewhere. */
  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  end(): void {
    this.stop();
    this.expiresAt = undefined;
  }

  #rest(): void {
    const run = this.#run;
    run.body.rest();
    if (this.releasing) return;
    if (Date.now() >= (this.expiresAt ?? 0)) {
      run.finish({ error: faults.expired(run.rules.grants.limits) });
    } else if (run.calls.isParked) {
      this.releasing = this.#release().then(() => {
        this.releasing = undefined;
      });
    }
  }

  async #release(): Promise<void> {
    const run = this.#run;
    try {
      if ((await run.record.tryFlush()) !== "written" || run.isOver) return;
      if (await this.#runs.release(run.id, this.#answerIds.size)) run.onReleased();
      else void run.receive(await this.#runs.inbox(run.id));
    } catch {
      // The database is down. The run stays here, and the timer tries again.
    }
  }
}
