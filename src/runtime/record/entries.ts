// A run is its record: a head, then entries in the order in which things happened. Any prefix of it is a state from
// which the run can go on.
import type { Readings } from "../../isolate/protocol.ts";
import type { Grants } from "../../policy/types.ts";
import type { CallStatus, Decision, Pending, RunOptions, RunSource, RunStatus } from "../../shared/api.ts";
import { Refusal } from "../../shared/errors.ts";
import type { RunStore } from "../../store/types.ts";
import type { Caller, SessionRef } from "../types.ts";
import { readChunk } from "./chunk.ts";

/** Covers the head, the entries, and the summary and detail of a run's state. */
export const RECORD_FORMAT = 1;

export interface Spec {
  format: number;
  guest: number;
  source: RunSource;
  caller: Caller;
  /** Absent for a throwaway session. */
  session: SessionRef | undefined;
  grants: Grants;
  options: Required<RunOptions>;
  /** About the request, such as an option that was lowered. */
  warnings: string[];
  seed: number[];
  readings: Readings;
  timeZone: string;
  createdAt: number;
  traceparent: string | undefined;
}

/** `at`, from the start of the run, and `took` are in microseconds. `sum` is the checksum of the guest's frame. */
export type Entry =
  // What the guest was told. An answer's payload is its text.
  | TurnEntry
  | { t: "answer"; sum: number; key?: string | undefined; takesTurn?: true | undefined }
  // What the guest said. An image's payload is the image.
  | { t: "frame"; sum: number; idle?: true | undefined; wake?: number | undefined; readings?: Readings | undefined }
  | { t: "print"; sum: number; lines: string[] }
  | { t: "image"; sum: number }
  | { t: "last"; readings: Readings }
  // The life of a call. Payloads: the arguments as sent, as rewritten, a FileChange, a note, the result or the error.
  | { t: "call"; id: number; tool: string; at: number }
  | { t: "args"; id: number }
  | { t: "ask"; id: number; key: string; pending: Pending; decisions: Decision[] }
  | {
      t: "begin";
      id: number;
      tool: string;
      decisions: Decision[];
      resumable?: true | undefined;
      undoable?: true | undefined;
    }
  | { t: "change"; id: number }
  | { t: "note"; id: number; name: string }
  | ResultEntry
  | { t: "status"; status: RunStatus; pending: Pending[]; elapsed: number; cpuMs: number };

export interface TurnEntry {
  t: "turn";
  now: number;
  elapsed: number;
  /** Of the calls whose results it delivers; negative if they failed. */
  ids: number[];
}

interface ResultEntry {
  t: "result";
  id: number;
  status: CallStatus;
  took: number;
  decisions?: Decision[] | undefined;
  /** The tool did its work, though the call then failed, so `reuse` must not repeat it. */
  done?: true | undefined;
  /** It used up a call of the run that this one reuses. */
  matched?: true | undefined;
}

export interface Recorded {
  /** Counts from 1. */
  number: number;
  entry: Entry;
  payload: string;
}

export function succeeded(status: CallStatus): boolean {
  return status === "ok" || status === "reused";
}

/** The entries of a run, a chunk's worth at a time. */
export async function* readRecord(
  runs: RunStore,
  id: string,
  filter?: Parameters<RunStore["chunks"]>[1],
): AsyncGenerator<Recorded[]> {
  for await (const chunk of runs.chunks(id, filter)) yield readChunk(chunk);
}

export function parseSpec(text: string): Spec {
  const spec = JSON.parse(text) as Spec;
  if (spec.format <= RECORD_FORMAT) return spec;
  throw new Refusal(409, "newer_record", "A newer version of codemode-runtime recorded this run. Upgrade to use it.");
}
