import type { Readings } from "../isolate/protocol.ts";
import type { CallError } from "../shared/api.ts";
import { Refusal } from "../shared/errors.ts";
import { isObject } from "../shared/json.ts";
import { hasTooManyContainers } from "../shared/json-weight.ts";
import type { RunRow, RunStore } from "../store/types.ts";
import type { Tool } from "../tools/types.ts";
import type { Call } from "./call/call.ts";
import { parseSpec, readRecord, type Spec, succeeded } from "./record/entries.ts";
import { fingerprint } from "./record/ledger.ts";
import { isFinal } from "./record/state.ts";

/** A call of an earlier run that can stand in for a new one. */
export interface Match {
  /** As executed. */
  args: string;
  json: string;
  /** Set where the call must be neither repeated nor taken for a success. */
  error: CallError | undefined;
  notes: [name: string, text: string][];
  /** A later run of the chain had a side effect before it reached this call, so a read is out of date. */
  overtaken?: boolean;
  /** When the earlier program was given the result. */
  turn: number;
  position: number;
}

interface Earlier {
  matches: Map<string, Match[]>;
  turns: number;
}

/** An agent that keeps fixing a program makes a chain of runs, each reusing the last. */
const LONGEST_CHAIN = 100;
const UNKNOWN =
  "An earlier run began this call, and it may or may not have taken effect, so it is not made again. Check, then leave it out or change its arguments.";
const NEVER_DELIVERED = Number.MAX_SAFE_INTEGER;

function keyOf(tool: string, args: string): string {
  const sorted = (_key: string, value: unknown) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  if (hasTooManyContainers(args)) return "";
  try {
    return `${tool} ${fingerprint(JSON.stringify(JSON.parse(args), sorted))}`;
  } catch {
    return "";
  }
}

function dropFirst(readings: Readings, count: number): Readings {
  for (let index = 0, left = count; index < readings.length; index += 2) {
    left -= readings[index + 1] as number;
    if (left < 0) return [readings[index] as number, -left, ...readings.slice(index + 2)];
  }
  return [];
}

function undone(id: string): Refusal {
  return new Refusal(409, "run_undone", `Run ${id} was undone, so its results no longer hold. Leave out reuse.`);
}

async function reusableRow(runs: RunStore, id: string, caller: string): Promise<RunRow> {
  const row = await runs.get(id);
  if (row?.caller !== caller) {
    throw new Refusal(
      404,
      "run_not_found",
      `There is no run ${id} to reuse; its record may have been pruned. Leave out reuse to run everything afresh.`,
    );
  }
  if (row.undone) throw undone(id);
  if (!isFinal(row.status))
    throw new Refusal(409, "run_unfinished", `Run ${id} has not ended. Wait for it, or cancel it.`);
  return row;
}

async function readEarlier(
  runs: RunStore,
  row: RunRow,
  depth: number,
): Promise<Earlier & { spec: Spec; readings: Readings }> {
  const spec = parseSpec(row.spec);
  const calls = new Map<number, Match & { key: string; usable: boolean }>();
  const usedUp = new Map<string, number>();
  const read: Readings = [];
  let turns = 0;
  let hadEffect = false;
  for await (const batch of readRecord(runs, row.id)) {
    for (const { entry, payload } of batch) {
      if ("readings" in entry) for (const part of entry.readings ?? []) read.push(part);
      if (entry.t === "turn") {
        turns++;
        entry.ids.forEach((id, position) => {
          Object.assign(calls.get(Math.abs(id)) ?? {}, { turn: turns, position });
        });
      }
      if (entry.t === "call") {
        const unsettled = {
          json: "",
          error: undefined,
          notes: [],
          turn: NEVER_DELIVERED,
          position: entry.id,
          usable: false,
        };
        calls.set(entry.id, { key: keyOf(entry.tool, payload), args: payload, ...unsettled });
      }
      const call = "id" in entry ? calls.get(entry.id) : undefined;
      if (!call) continue;
      if (entry.t === "begin") hadEffect = true;
      if (entry.t === "args") call.args = payload;
      if (entry.t === "note") call.notes.push([entry.name, JSON.parse(payload) as string]);
      if (entry.t === "result") {
        call.json = payload;
        call.error = succeeded(entry.status) ? undefined : (JSON.parse(payload) as CallError);
        if (call.error?.code === "outcome_unknown") call.error.message = UNKNOWN;
        call.usable = !call.error || call.error.code === "outcome_unknown" || entry.done === true;
        if (entry.matched) usedUp.set(call.key, (usedUp.get(call.key) ?? 0) + 1);
      }
    }
  }
  const matches: Map<string, Match[]> = Map.groupBy(
    calls.values().filter(({ usable }) => usable),
    ({ key }) => key,
  );

  // A run that failed before it reached calls of the run that it reused passes them on, or they would be made twice.
  const before = "reuse" in spec.source && depth < LONGEST_CHAIN ? await runs.get(spec.source.reuse ?? "") : undefined;
  if (before?.undone && usedUp.size > 0) throw undone(before.id);
  if (before && !before.undone) {
    const inherited = await readEarlier(runs, before, depth + 1);
    for (const [key, list] of inherited.matches) {
      const left = list
        .slice(usedUp.get(key) ?? 0)
        .map((match) => ({ ...match, turn: match.turn + turns, overtaken: hadEffect || match.overtaken === true }));
      matches.set(key, [...(matches.get(key) ?? []), ...left]);
    }
    turns += inherited.turns;
  }
  const count = read.reduce((total, part, index) => total + (index % 2 === 1 ? part : 0), 0);
  return { matches, turns, spec, readings: [...read, ...dropFirst(spec.readings, count)] };
}

/** The results of an earlier run, standing in for the calls of a new one. */
export class Reuse {
  /** The new run has made a side effect of its own, so what the earlier one read may be out of date. */
  hasNewEffect = false;
  readonly #matches: Map<string, Match[]>;
  readonly #taken = new Map<string, number>();
  #held: { match: Match; settle(): void }[] = [];
  #isSorted = true;

  private constructor(matches: Map<string, Match[]>) {
    this.#matches = matches;
  }

  static async load(
    runs: RunStore,
    id: string,
    caller: string,
  ): Promise<{ reuse: Reuse; seed: number[]; readings: Readings }> {
    const { matches, spec, readings } = await readEarlier(runs, await reusableRow(runs, id, caller), 1);
    return { reuse: new Reuse(matches), seed: spec.seed, readings };
  }

  /** The nth call with these arguments gets the nth match. */
  next(tool: string, args: string): Match | undefined {
    const key = keyOf(tool, args);
    const index = this.#taken.get(key) ?? 0;
    this.#taken.set(key, index + 1);
    return this.#matches.get(key)?.[index];
  }

  /** The match that stands in for a call. Undefined if the call is to be made. */
  take(call: Call, tool: Tool): Match | undefined {
    const match = this.next(call.name, call.args);
    if (match && !call.earlier.passed && !(tool.readOnly && (this.hasNewEffect || match.overtaken))) {
      if (match.error || (tool.reusable?.(match.json === "" ? undefined : JSON.parse(match.json)) ?? true))
        return match;
    }
    call.matched = match !== undefined;
    if (!tool.readOnly) this.hasNewEffect = true;
    return undefined;
  }

  hold(match: Match, settle: () => void): void {
    this.#held.push({ match, settle });
    this.#isSorted = false;
  }

  /**
   * Settles the held calls that the earlier program got first. In the same order, parallel branches draw the same
   * random numbers, and so make the same calls. False if none is held.
   */
  releaseNext(): boolean {
    if (!this.#isSorted) this.#held.sort(({ match: a }, { match: b }) => b.turn - a.turn || b.position - a.position);
    this.#isSorted = true;
    const turn = this.#held.at(-1)?.match.turn;
    if (turn === undefined) return false;
    while (this.#held.at(-1)?.match.turn === turn) this.#held.pop()?.settle();
    return true;
  }
}
