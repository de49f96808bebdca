import type { Answer, Pending } from "../../shared/api.ts";
import type { Question } from "../../tools/types.ts";
import type { Entry } from "../record/entries.ts";
import type { Call } from "./call.ts";

/** An answer as the inbox keeps it, with the token that gave it. */
export interface Answered {
  answer: Answer;
  by: string;
}

interface Asker {
  call: Call;
  pending: Pending;
  relayed: boolean;
  resolve(answered: Answered): void;
}

/** The questions that a run's calls have put to the outside. */
export class Questions {
  readonly #append: (entry: Entry) => void;
  readonly #shownChars: number;
  readonly #askers = new Map<string, Asker>();
  /** Answers to questions that a recovered call has yet to ask again. */
  readonly #early = new Map<string, Answered>();

  constructor(append: (entry: Entry) => void, shownChars: number) {
    this.#shownChars = shownChars;
    this.#append = append;
  }

  get size(): number {
    return this.#askers.size;
  }

  /** As many as fit in a reply, and at least one. The rest are shown as these are answered. */
  get pending(): Pending[] {
    const shown: Pending[] = [];
    let chars = 0;
    for (const { call, pending } of [...this.#askers.values()].sort((a, b) => a.call.id - b.call.id)) {
      chars += call.args.length;
      if (chars > this.#shownChars && shown.length > 0) break;
      shown.push(pending);
    }
    return shown;
  }

  get anyRelayed(): boolean {
    return this.#askers.values().some(({ relayed }) => relayed);
  }

  /** The answer itself if it has already come. */
  ask(call: Call, { key, relayed = false, ...question }: Question): Answered | Promise<Answered> {
    call.questions ??= new Map();
    let pending = call.questions.get(key);
    if (!pending) {
      pending = { id: `call_${call.id}${call.questions.size > 0 ? `_${call.questions.size + 1}` : ""}`, ...question };
      call.questions.set(key, pending);
      this.#append({ t: "ask", id: call.id, key, pending, decisions: [...call.decisions] });
    }
    const asked = pending;
    const earlier = this.#askers.get(asked.id);
    return (
      this.#early.get(asked.id) ??
      new Promise((resolve) => {
        const both = (answered: Answered) => {
          earlier?.resolve(answered);
          resolve(answered);
        };
        this.#askers.set(asked.id, { call, pending: asked, relayed, resolve: both });
      })
    );
  }

  /** Returns the call that was waiting for it. */
  answer(answered: Answered): Call | undefined {
    const { id } = answered.answer;
    const asker = this.#askers.get(id);
    this.#askers.delete(id);
    if (asker) asker.resolve(answered);
    else this.#early.set(id, answered);
    return asker?.call;
  }

  /** The question keeps its id, should it be asked again. */
  retract(call: Call, key: string): boolean {
    const pending = call.questions?.get(key);
    return pending !== undefined && this.#askers.delete(pending.id);
  }

  withdraw(call: Call): void {
    for (const { id } of call.questions?.values() ?? []) {
      this.#askers.get(id)?.resolve({ answer: { id, error: "The call was cancelled." }, by: "" });
      this.#askers.delete(id);
      this.#early.delete(id);
    }
  }
}
