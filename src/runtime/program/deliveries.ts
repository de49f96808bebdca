import type { TurnEntry } from "../record/entries.ts";
import type { Result } from "../record/history.ts";

/** Results go to the guest in turns of about this size, so that it can drop some before it gets more. */
const TURN_CHARS = 8 * 1024 * 1024;

/** The lines of a turn. A result is JSON text, empty for no value, or undefined if it went in pieces. */
export function turnText({ now, elapsed, ids }: TurnEntry, results: (string | undefined)[]): string {
  let text = `[${now},${elapsed}`;
  let separator = ",";
  for (let index = 0; index < ids.length; index++) {
    const id = ids[index] as number;
    const json = results[index];
    text += separator + (json === undefined ? id : json === "" ? `[${id}]` : `[${id},${json}]`);
    separator = id < 0 ? "]\n[" : ",";
  }
  return `${text}]`;
}

/** The results that a guest has yet to be given. */
export class Deliveries {
  chars = 0;
  /** The call whose result the guest has been sent in pieces. */
  pieced: number | undefined;
  #ready: Result[] = [];

  get isEmpty(): boolean {
    return this.#ready.length === 0;
  }

  add(result: Result): void {
    this.#ready.push(result);
    this.chars += result.json.length;
  }

  /** The next turn, for the record and for the guest. */
  takeTurn(now: number, elapsed: number): { entry: TurnEntry; text: string } {
    const entry: TurnEntry = { t: "turn", now, elapsed, ids: [] };
    const results: (string | undefined)[] = [];
    let chars = 0;
    for (const { id, failed, json } of this.#ready) {
      entry.ids.push(failed ? -id : id);
      results.push(id === this.pieced && !failed ? undefined : String(json));
      chars += json.length;
      if (chars >= TURN_CHARS) break;
    }
    this.#ready = this.#ready.slice(results.length);
    this.chars -= chars;
    this.pieced = undefined;
    return { entry, text: turnText(entry, results) };
  }
}
