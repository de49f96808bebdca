import type { CallError, Image, RunEvent } from "../../shared/api.ts";
import type { Store } from "../../store/types.ts";
import { changesOf } from "./changes.ts";
import { type Recorded, readRecord, succeeded } from "./entries.ts";
import { isFinal, replyOf } from "./state.ts";

/** Past every entry's number, so that a stream resumed from anywhere ends with it. */
const END_ID = 2 ** 31 - 1;

function eventOf({ number: id, entry, payload }: Recorded): RunEvent | undefined {
  switch (entry.t) {
    case "status":
      return { id, type: "status", status: entry.status, pending: entry.pending };
    case "print":
      return { id, type: "output", text: entry.lines.join("\n") };
    case "image":
      return { id, type: "image", image: JSON.parse(payload) as Image };
    case "call":
      return { id, type: "call", call: entry.id, tool: entry.tool, started_ms: entry.at / 1000 };
    case "result": {
      const error = succeeded(entry.status) ? {} : { error: JSON.parse(payload) as CallError };
      return { id, type: "result", call: entry.id, status: entry.status, duration_ms: entry.took / 1000, ...error };
    }
    default:
      return undefined;
  }
}

/** Events come from the record alone, so every process tells the same story and none is told twice. */
export async function* followRun(
  store: Store,
  id: string,
  options: { after: number; signal: AbortSignal; isLive(): boolean },
): AsyncGenerator<RunEvent> {
  let after = Math.min(options.after, END_ID);
  for await (const _ of changesOf(store, id, options.signal)) {
    const wasLive = options.isLive();
    const head = await store.runs.head(id);
    if (!head && !wasLive) return;
    for await (const batch of readRecord(store.runs, id, { after })) {
      for (const recorded of batch) {
        if (recorded.number <= after) continue;
        after = recorded.number;
        const event = eventOf(recorded);
        if (event) yield event;
      }
    }
    if (head && isFinal(head.status)) {
      const row = await store.runs.get(id);
      if (row) yield { id: END_ID, type: "end", run: replyOf(row).run };
      return;
    }
  }
}
