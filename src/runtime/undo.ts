import type { UndoResult } from "../shared/api.ts";
import { Refusal } from "../shared/errors.ts";
import { undoChanges } from "../tools/files/undo.ts";
import type { FileChange } from "../tools/types.ts";
import { parseSpec, readRecord } from "./record/entries.ts";
import { isFinal } from "./record/state.ts";
import { grantsToday } from "./scope.ts";
import type { Services } from "./services.ts";
import type { Caller } from "./types.ts";

export async function undoRun(services: Services, caller: Caller, id: string): Promise<UndoResult> {
  const { store, policy, config } = services;
  const lock = await store.locks.acquire(`undo\n${id}`);
  try {
    const row = await store.runs.get(id);
    if (!row || !isFinal(row.status))
      throw new Refusal(409, "run_unfinished", `Run ${id} has not ended. Wait for it, or cancel it.`);
    if (row.undone) throw new Refusal(409, "run_undone", `Run ${id} has been undone already.`);

    const changes: FileChange[] = [];
    const notUndone: UndoResult["not_undone"] = [];
    for await (const batch of readRecord(store.runs, id)) {
      for (const { entry, payload } of batch) {
        if (entry.t === "change") changes.push(JSON.parse(payload) as FileChange);
        if (entry.t === "begin" && !entry.undoable) notUndone.push({ id: entry.id, tool: entry.tool });
      }
    }

    const access = policy
      .rules(await grantsToday(services, parseSpec(row.spec)))
      .access({ name: "undo", needs: ["write"] });
    // Asking for the undo is its approval, from anyone who could have approved the writes.
    if (config.approvals === "operator" && !caller.operator) access.seal();
    const restored = await undoChanges(changes, access);
    await store.runs.markUndone(id);
    return { restored, not_undone: notUndone };
  } finally {
    await lock.release();
  }
}
