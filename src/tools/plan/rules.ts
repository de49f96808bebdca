import type { Plan, PlanStep, StepStatus } from "../../shared/api.ts";
import { ToolError } from "../../shared/errors.ts";

export interface Draft {
  goal: string;
  steps: (Omit<PlanStep, "status" | "note"> & { status?: StepStatus })[];
}

export interface StepUpdate {
  id: string;
  status: StepStatus;
  note?: string;
}

const quote = (id: string) => JSON.stringify(id);
const idsOf = (steps: readonly { id: string }[]) => steps.map(({ id }) => quote(id)).join(", ");

/** Ids are unique, and dependencies exist and form no circle. */
export function checkDraft({ steps }: Draft): void {
  const byId = new Map<string, Draft["steps"][number]>();
  for (const step of steps) {
    if (byId.has(step.id)) {
      throw new ToolError("invalid_arguments", `Two steps have the id ${quote(step.id)}. Give each its own.`);
    }
    byId.set(step.id, step);
  }
  const cleared = new Set<string>();
  const visit = (id: string, trail: string[]) => {
    if (cleared.has(id)) return;
    if (trail.includes(id)) {
      const circle = [...trail.slice(trail.indexOf(id)), id].map(quote).join(" → ");
      throw new ToolError("invalid_arguments", `dependsOn is circular: ${circle}. Remove one of these links.`);
    }
    for (const needed of byId.get(id)?.dependsOn ?? []) {
      if (!byId.has(needed)) {
        const message = `dependsOn of step ${quote(id)} names ${quote(needed)}, which is unknown. The steps are ${idsOf(steps)}.`;
        throw new ToolError("invalid_arguments", message);
      }
      visit(needed, [...trail, id]);
    }
    cleared.add(id);
  };
  for (const { id } of steps) visit(id, []);
}

/** Whether `step` may have moved to its present status. A cancelled dependency holds nothing up. */
function checkMove(step: PlanStep, steps: readonly PlanStep[]): void {
  if (step.status !== "in_progress" && step.status !== "completed") return;
  const unfinished = steps.filter(
    ({ id, status }) => step.dependsOn?.includes(id) && status !== "completed" && status !== "cancelled",
  );
  if (unfinished.length > 0) {
    const message = `Step ${quote(step.id)} depends on ${idsOf(unfinished)}. Complete or cancel that first.`;
    throw new ToolError("conflict", message);
  }
  if (step.status === "completed") return;
  const rivals = steps.filter(
    (other) => other !== step && other.status === "in_progress" && !(other.parallel && step.parallel),
  );
  if (rivals.length > 0) {
    const message = `Step ${quote(step.id)} cannot start beside ${idsOf(rivals)} unless both are parallel. Finish that first.`;
    throw new ToolError("conflict", message);
  }
}

export function replacePlan(old: Plan | undefined, draft: Draft): Plan {
  const before = new Map(old?.steps.map((step) => [step.id, step]));
  const steps = draft.steps.map((step): PlanStep => {
    const { status = "pending", note } = before.get(step.id) ?? {};
    return { ...step, status: step.status ?? status, ...(note !== undefined && { note }) };
  });
  for (const step of steps) {
    if (step.status !== before.get(step.id)?.status) checkMove(step, steps);
  }
  return { goal: draft.goal, steps };
}

export function applyUpdates(plan: Plan | undefined, updates: readonly StepUpdate[]): Plan {
  if (!plan) throw new ToolError("not_found", "This session has no plan. Make one with plan_write.");
  const steps = plan.steps.map((step) => ({ ...step }));
  for (const { id, status, note } of updates) {
    const step = steps.find((candidate) => candidate.id === id);
    if (!step) throw new ToolError("not_found", `The plan has no step ${quote(id)}. Its steps are ${idsOf(steps)}.`);
    if (note !== undefined) step.note = note;
    if (step.status === status) continue;
    step.status = status;
    checkMove(step, steps);
  }
  return { ...plan, steps };
}
