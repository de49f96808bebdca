import { describe, expect, test } from "vitest";
import { createApp } from "../../../src/index.ts";
import { startRuntime } from "../../support/runtime.ts";

const runtime = await startRuntime();
const app = createApp(runtime);

const step = (id, more = {}) => ({ id, title: id.toUpperCase(), ...more });
const chain = [step("a"), step("b", { dependsOn: ["a"] }), step("c")];

let sessions = 0;
async function planned(steps = chain) {
  const session = `s${++sessions}`;
  const write = (steps, more = {}) => runtime.call("plan_write", { goal: "Ship", steps, ...more }, { session });
  const update = (...updates) =>
    runtime.call("plan_update", { updates: updates.map(([id, status, note]) => ({ id, status, note })) }, { session });
  const stored = async () => (await (await app.request(`http://localhost/v1/sessions/${session}`)).json()).plan;
  const statuses = async () => (await stored()).steps.map(({ id, status }) => `${id}:${status}`).join(" ");
  await write(steps);
  return { session, write, update, stored, statuses };
}

describe("plan_write", () => {
  test("replaces the plan, and a step whose id stays keeps its status", async () => {
    const plan = await planned();
    await plan.update(["a", "completed", "It was easy"]);
    const written = await plan.write([step("new"), step("a", { title: "Renamed" })]);
    expect(written.steps).toEqual([
      { id: "new", title: "NEW", status: "pending" },
      { id: "a", title: "Renamed", status: "completed", note: "It was easy" },
    ]);
    expect(await plan.stored()).toEqual(written);
  });

  test.each([
    ["one step", [step("a")], "invalid_arguments", "steps"],
    ["sixteen steps", Array.from({ length: 16 }, (_, n) => step(`s${n}`)), "invalid_arguments", "15"],
    ["a repeated id", [step("a"), step("a")], "invalid_arguments", '"a"'],
    [
      "an unknown dependency",
      [step("a"), step("b", { dependsOn: ["constructor"] })],
      "invalid_arguments",
      "constructor",
    ],
    ["a step that needs itself", [step("a", { dependsOn: ["a"] }), step("b")], "invalid_arguments", '"a" → "a"'],
    ["a circle", [step("a", { dependsOn: ["b"] }), chain[1]], "invalid_arguments", '"a" → "b" → "a"'],
    ["a step started too early", [step("a"), { ...chain[1], status: "in_progress" }], "conflict", '"a"'],
    ["two steps started at once", ["a", "c"].map((id) => step(id, { status: "in_progress" })), "conflict", "parallel"],
  ])("refuses %s, and keeps the old plan", async (_, steps, code, word) => {
    const plan = await planned();
    await expect(plan.write(steps)).rejects.toMatchObject({ code, message: expect.stringContaining(word) });
    expect(await plan.statuses()).toBe("a:pending b:pending c:pending");
  });

  test("with askApproval, is saved only once approved", async () => {
    const plan = await planned();
    const args = { goal: "Other", steps: chain, askApproval: true, approval: "Shall I?" };
    const request = { code: `await tools.plan_write(${JSON.stringify(args)})`, session: plan.session };
    expect((await runtime.run(request)).error.code).toBe("permission_denied");
    for (const approve of [false, true]) {
      const { id, pending } = await runtime.run({ ...request, interactive: true });
      expect(pending).toMatchObject([{ kind: "approval", tool: "plan_write", reason: "Shall I?" }]);
      expect((await plan.stored()).goal).toBe("Ship");
      const run = await runtime.resume(id, { answers: [{ id: pending[0].id, approve }] });
      expect(run.error?.code).toBe(approve ? undefined : "permission_denied");
    }
    expect((await plan.stored()).goal).toBe("Other");
  });
});

describe("plan_update", () => {
  test("applies updates in order, all or none", async () => {
    const plan = await planned();
    await expect(plan.update(["b", "in_progress"], ["a", "completed"])).rejects.toMatchObject({ code: "conflict" });
    await expect(plan.update(["a", "completed"], ["z", "completed"])).rejects.toMatchObject({ code: "not_found" });
    await expect(plan.update(["b", "completed"])).rejects.toMatchObject({ code: "conflict" });
    expect(await plan.statuses()).toBe("a:pending b:pending c:pending");
    await plan.update(["a", "completed"], ["b", "in_progress"]);
    expect(await plan.statuses()).toBe("a:completed b:in_progress c:pending");
  });

  test("a cancelled dependency holds nothing up", async () => {
    const plan = await planned();
    await plan.update(["a", "cancelled"], ["b", "in_progress"]);
    expect(await plan.statuses()).toBe("a:cancelled b:in_progress c:pending");
  });

  test.each([
    [true, true, "fulfilled"],
    [true, false, "rejected"],
    [false, true, "rejected"],
    [false, false, "rejected"],
  ])("of two racing starts with parallel %s and %s, one is %s", async (first, second, outcome) => {
    const plan = await planned([step("a", { parallel: first }), step("b", { parallel: second })]);
    const outcomes = await Promise.allSettled(["a", "b"].map((id) => plan.update([id, "in_progress"])));
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", outcome]);
  });

  test("needs a plan", async () => {
    const updating = runtime.call("plan_update", { updates: [{ id: "a", status: "completed" }] });
    await expect(updating).rejects.toMatchObject({ code: "not_found", message: expect.stringContaining("plan_write") });
  });
});

describe("ask_user", () => {
  const options = [{ label: "A" }, { label: "B" }];
  const questions = [
    { question: "One?", options },
    { question: "Many?", options, multiSelect: true },
  ];
  const ask = (questions, interactive = true) =>
    runtime.run({ code: `return tools.ask_user(${JSON.stringify({ questions })})`, interactive });

  test("waits, refuses answers that do not fit, and takes the person's own words", async () => {
    const { id, pending } = await ask(questions);
    expect(pending).toMatchObject([{ kind: "question", tool: "ask_user", args: { questions } }]);
    const answer = (result) => runtime.resume(id, { answers: [{ id: pending[0].id, result }] });
    const good = { selected: ["A", "B"] };
    const misfits = [{ selected: ["C"] }, { selected: ["A", "B"] }, { selected: [] }, { question: "Two?", text: "x" }];
    for (const result of [
      "A",
      { answers: [{ selected: ["A"] }] },
      ...misfits.map((one) => ({ answers: [one, good] })),
    ]) {
      await expect(answer(result)).rejects.toMatchObject({ name: "Refusal", status: expect.toBeOneOf([400, 422]) });
    }
    expect((await answer({ answers: [{ text: "Neither" }, good] })).value.answers).toEqual([
      { question: "One?", selected: [], text: "Neither" },
      { question: "Many?", selected: ["A", "B"] },
    ]);
  });

  test.each([
    [[]],
    [Array(5).fill(questions[0])],
    [[{ question: "Q", options: [options[0]] }]],
    [[{ question: "Q", options: [..."ABCDEF"].map((label) => ({ label })) }]],
    [[{ question: "Q", options: [options[0], options[0]] }]],
  ])("refuses malformed questions (%#)", async (wrong) => {
    expect((await ask(wrong)).error.code).toBe("invalid_arguments");
  });

  test("is unavailable when nobody can answer", async () => {
    expect((await ask(questions, false)).error).toMatchObject({ code: "unavailable" });
  });
});
