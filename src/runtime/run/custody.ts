import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "../../store/types.ts";
import type { RecordWriter } from "../record/writer.ts";

/** Whether this process may still act for a run. After a long pause or an outage, another may have taken it. */
export class Custody {
  readonly #store: Store;
  readonly #record: RecordWriter;
  #confirming: Promise<void> | undefined;

  constructor(store: Store, record: RecordWriter) {
    this.#store = store;
    this.#record = record;
  }

  /** Resolves once the record so far is stored. A write that goes through on a live lease shows that the run is ours. */
  async makeDurable(): Promise<void> {
    while ((await this.#record.flush()) === "written") {
      if (this.#store.holdsLease()) return;
      await sleep(100);
    }
    throw new Error("The run has left this process.");
  }

  /** Finds out whether another process has taken the run. If one has, the run leaves this one. */
  doubt(): void {
    if (this.#confirming || !this.#record.isCreated) return;
    this.#confirming = this.makeDurable().then(() => {
      this.#confirming = undefined;
    });
    this.#confirming.catch(() => {});
  }

  /** Undefined unless the run may have been taken. Rejects if it has. */
  confirm(): Promise<void> | undefined {
    if (!this.#store.holdsLease()) this.doubt();
    return this.#confirming;
  }
}
