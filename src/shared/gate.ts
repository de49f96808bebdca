interface Waiter {
  enter(): void;
  next?: Waiter;
}

/** Lets a fixed number of jobs run at once. The others wait in order of arrival. */
export class Gate {
  #free: number;
  #first: Waiter | undefined;
  #last: Waiter | undefined;

  constructor(slots: number) {
    this.#free = slots;
  }

  async run<Result>(job: () => Promise<Result>): Promise<Result> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((enter) => this.#join({ enter }));
    try {
      return await job();
    } finally {
      const waiter = this.#first;
      this.#first = waiter?.next;
      if (waiter) waiter.enter();
      else this.#free++;
    }
  }

  #join(waiter: Waiter): void {
    if (this.#first && this.#last) this.#last.next = waiter;
    else this.#first = waiter;
    this.#last = waiter;
  }
}
