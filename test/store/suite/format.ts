import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { addRun, commit } from "../support.ts";

/** Dumps of what version 1 wrote. They are never regenerated: every later release must open them. */
export function dump(name: string) {
  return readFileSync(new URL(`../fixtures/${name}`, import.meta.url), "utf8");
}

const ODD_KEY = `nul\0 lone\ud800 ${"long ".repeat(50)}`;

export async function expectVersion1(store) {
  const { runs, sessions } = store;
  expect(await runs.findByKey("ann", ODD_KEY)).toEqual({
    id: "run_1",
    kind: "program",
    caller: "ann",
    session: "ann/demo",
    createdAt: 1000,
    recoverable: true,
    spec: '{"code":"1"}',
    idempotencyKey: ODD_KEY,
    status: "completed",
    summary: '{"is":"completed"}',
    detail: '{"output":"é"}',
    undone: true,
  });
  expect(await Array.fromAsync(runs.chunks("run_1"))).toEqual([
    { first: 1, last: 2, firstCall: 1, lastCall: 1, text: "[1]\n[2]" },
  ]);
  expect(await runs.orphans(0, 9)).toEqual(["run_2"]);
  expect(await runs.claim("run_2")).toMatchObject({ status: "running", expiresAt: 5000 });
  expect(await runs.inbox("run_2")).toEqual({ answers: [{ id: "1", text: "true" }], cancelled: true });
  expect(await sessions.list({ limit: 9 })).toEqual([
    { key: "ann/demo", caller: "ann", name: "demo", settings: "{}", createdAt: 1000 },
  ]);
  expect(await sessions.value("ann/demo", ODD_KEY)).toBe("[1]");
  expect(await sessions.notes("ann/demo", "pl")).toEqual([{ name: "plan", text: "{}" }]);
  expect(await commit(store, "ann/demo", [["new", "2"]])).toBe("written");
  expect(await sessions.values("ann/demo")).toEqual(
    new Map([
      [ODD_KEY, "[1]"],
      ["new", "2"],
    ]),
  );
  await addRun(store, "completed");
}
