import type { CallError, CallPage, CallRecord } from "../../shared/api.ts";
import { hasTooManyContainers } from "../../shared/json-weight.ts";
import type { RunStore } from "../../store/types.ts";
import { readRecord, succeeded } from "./entries.ts";

/** A page ends early once its values come to this much. */
const PAGE_CHARS = 32 * 1024 * 1024;

export async function readCalls(
  runs: RunStore,
  id: string,
  page: { after: number; limit: number; valueChars: number | undefined },
): Promise<CallPage> {
  const from = page.after + 1;
  let to = page.after + page.limit;
  let more = false;
  let chars = 0;
  const calls = new Map<number, CallRecord>();
  const sizes = new Map<number, number>();

  function value(call: CallRecord, field: "args" | "result", json: string): unknown {
    const cut = page.valueChars !== undefined && json.length > page.valueChars;
    const size = cut ? (page.valueChars as number) : json.length;
    chars += size;
    sizes.set(call.id, (sizes.get(call.id) ?? 0) + size);
    const others = call.cut?.filter((other) => other !== field) ?? [];
    if (cut || call.cut) call.cut = cut ? [...others, field] : others;
    if (cut) return Buffer.from(json.slice(0, size)).toString();
    try {
      return hasTooManyContainers(json) ? undefined : JSON.parse(json);
    } catch {
      // No result, or arguments that were never valid.
      return undefined;
    }
  }

  // One call past the page tells whether there is another page.
  for await (const batch of readRecord(runs, id, { calls: { from, to: to + 1 } })) {
    for (const { entry, payload } of batch) {
      if (!("id" in entry) || entry.id < from) continue;
      if (entry.id > to) {
        more = true;
        continue;
      }
      if (entry.t === "call") {
        const blank = { args: undefined, duration_ms: 0, result_bytes: 0, decisions: [] };
        calls.set(entry.id, {
          id: entry.id,
          tool: entry.tool,
          status: "running",
          started_ms: entry.at / 1000,
          ...blank,
        });
      }
      const call = calls.get(entry.id);
      if (!call) continue;
      if ("decisions" in entry && entry.decisions) call.decisions = entry.decisions;
      if (entry.t === "args") call.original_args ??= call.args;
      if (entry.t === "call" || entry.t === "args") call.args = value(call, "args", payload);
      if (entry.t === "ask") call.status = "waiting";
      if (entry.t === "begin") call.status = "running";
      if (entry.t === "result") {
        call.status = entry.status;
        call.duration_ms = entry.took / 1000;
        if (succeeded(entry.status)) {
          call.result = value(call, "result", payload);
          call.result_bytes = Buffer.byteLength(payload);
        } else {
          call.error = JSON.parse(payload) as CallError;
        }
      }
      for (; chars > PAGE_CHARS && to > from; to--) {
        chars -= sizes.get(to) ?? 0;
        more = calls.delete(to) || more;
      }
    }
  }
  return { calls: [...calls.values()], ...(more && { next_cursor: String(to) }) };
}
