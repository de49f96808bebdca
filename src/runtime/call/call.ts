import type { CallError, Decision, Pending } from "../../shared/api.ts";
import { weightOf } from "../../shared/json-weight.ts";
import type { OpenCall } from "../record/history.ts";

/**
 * `checking` is work that soon ends in a result, a question or the tool's start. A run is not shown as waiting during
 * it, so that calls made together are pending together.
 */
export type Phase = "queued" | "checking" | "asking" | "running";

/** Shared, since making one for each of a hundred thousand open calls takes seconds. */
const ABORTED = AbortSignal.abort();

/** A call from when the program makes it until it has a result. */
export class Call {
  readonly id: number;
  readonly name: string;
  /** JSON text, as sent. */
  readonly args: string;
  /** About how much memory its arguments take. */
  readonly weight: number;
  readonly at: number;
  /** What an earlier process had got through. */
  readonly earlier: Pick<OpenCall, "passed" | "begun">;
  readonly decisions: Decision[];
  phase: Phase = "queued";
  /** Its tool is at work, as opposed to queued, held or asking. */
  isWorking = false;
  /** The tool has side effects, and may have started. */
  begun: boolean;
  /** The tool returned, whatever then became of its result. */
  done = false;
  /** It used up a call of the run being reused. */
  matched = false;
  settled = false;
  cancelled = false;
  error: CallError | undefined;
  /** The concurrency limits that it counts against just now. */
  slots: readonly string[] = [];
  /** Every question that it has asked, by key. */
  questions: Map<string, Pending> | undefined;
  onSettled: ((status: string, errorCode?: string) => void)[] | undefined;
  isAborted = false;
  #controller: AbortController | undefined;

  constructor(open: OpenCall) {
    this.id = open.id;
    this.name = open.tool;
    this.args = open.args;
    this.weight = weightOf(open.args);
    this.at = open.at;
    this.earlier = open;
    this.decisions = open.passed?.decisions ?? [];
    this.questions = open.passed?.questions;
    this.begun = open.begun !== undefined;
  }

  /** Made on first use: most calls are over before anyone asks. */
  get signal(): AbortSignal {
    if (this.isAborted && !this.#controller) return ABORTED;
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  abort(): void {
    this.isAborted = true;
    this.#controller?.abort(ABORTED.reason);
  }
}
