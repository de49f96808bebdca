import type { Limits } from "../../shared/limits.ts";
import type { Tool } from "../../tools/types.ts";
import type { Call } from "./call.ts";

type Lane = "concurrentCalls" | NonNullable<Tool["lane"]>;

const SERVED = () => {};

/** A run's concurrency limits. Calls past one queue in order. */
export class Slots {
  readonly #limits: Limits;
  readonly #lanes = new Map<string, { used: number; queue: (() => void)[]; served: number }>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Returns a promise only if the call has to queue. Its own lane comes first, so that it blocks no other kind. */
  take(call: Call, lane: Tool["lane"]): Promise<void> | undefined {
    const queued = lane && this.#take(call, lane);
    return queued ? queued.then(() => this.#take(call, "concurrentCalls")) : this.#take(call, "concurrentCalls");
  }

  release(call: Call): void {
    const { slots } = call;
    call.slots = [];
    for (const name of slots) {
      const lane = this.#lanes.get(name);
      if (!lane) continue;
      const next = lane.queue[lane.served];
      if (next) {
        // Shifting a long array is slow, so served places are only emptied.
        lane.queue[lane.served++] = SERVED;
        next();
      } else {
        lane.used--;
      }
    }
  }

  #take(call: Call, name: Lane): Promise<void> | undefined {
    let lane = this.#lanes.get(name);
    if (!lane) {
      lane = { used: 0, queue: [], served: 0 };
      this.#lanes.set(name, lane);
    }
    if (lane.used < this.#limits[name]) {
      lane.used++;
      call.slots = [...call.slots, name];
      return undefined;
    }
    const { queue } = lane;
    return new Promise((resolve) => {
      queue.push(() => {
        call.slots = [...call.slots, name];
        resolve();
      });
    });
  }
}
