export interface PlaceInLine {
  /** Resolves once every earlier call has left. */
  readonly front: Promise<unknown>;
  leave(): void;
}

/** A run's changes to files start in the order in which they were made, however long the hooks of each one take. */
export class ChangeOrder {
  #last: Promise<unknown> = Promise.resolve();

  join(): PlaceInLine {
    const front = this.#last;
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#last = front.then(() => promise);
    return { front, leave: resolve };
  }
}
