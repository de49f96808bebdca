import type { RunWrite, SessionStore } from "../../store/types.ts";
import type { SessionHandle } from "../../tools/types.ts";
import type { Entry } from "../record/entries.ts";
import type { SessionRef } from "../types.ts";

interface NoteRecord {
  /** The notes in the run's record, which `append` keeps up to date. */
  readonly recorded: ReadonlyMap<string, string>;
  append(entry: Entry, payload: string): void;
}

/** A session's notes during one run. A throwaway session's live in the run's record alone. */
export class RunNotes {
  readonly session: SessionRef;
  readonly #store: SessionStore | undefined;
  readonly #record: NoteRecord;
  #unsaved = new Map<string, string>();
  /** Set since the run last waited. Older ones may have been changed by other runs, so the store is asked. */
  readonly #recent = new Set<string>();

  constructor(session: SessionRef, store: SessionStore | undefined, record: NoteRecord) {
    this.session = session;
    this.#store = store;
    this.#record = record;
  }

  takeUnsaved(): RunWrite["notes"] {
    if (this.#unsaved.size === 0) return undefined;
    const texts = this.#unsaved;
    this.#unsaved = new Map();
    return { session: this.session.key, texts };
  }

  forgetRecent(): void {
    for (const name of this.#recent) if (!this.#unsaved.has(name)) this.#recent.delete(name);
  }

  /** Notes are recorded under their call, so that `reuse` brings them along with its result. */
  handleFor(id: number): SessionHandle {
    const store = this.#store;
    const { name, key } = this.session;
    const { recorded } = this.#record;
    const setNote = (note: string, text: string) => {
      this.#record.append({ t: "note", id, name: note }, JSON.stringify(text));
      if (!store) return;
      this.#unsaved.set(note, text);
      this.#recent.add(note);
    };
    return {
      name,
      key,
      setNote,
      note: async (note) => (store && !this.#recent.has(note) ? store.note(key, note) : recorded.get(note)),
      updateNote: async (note, change) => {
        if (store) return store.updateNote(key, note, change);
        const text = change(recorded.get(note));
        setNote(note, text);
        return text;
      },
    };
  }
}
