import type { CallStatus, RunStatus, StepStatus, Task } from "../../client/index.ts";
import { Icon, type IconName } from "./icon.tsx";

export type AnyStatus = RunStatus | CallStatus | StepStatus | Task["status"];

const LOOKS: Record<AnyStatus, [icon: IconName, tone: string]> = {
  queued: ["circle", "muted"],
  pending: ["circle", "muted"],
  running: ["spinner", "accent"],
  in_progress: ["spinner", "accent"],
  waiting: ["clock", "warn"],
  completed: ["check", "good"],
  ok: ["check", "good"],
  reused: ["reuse", "muted"],
  failed: ["cross", "bad"],
  error: ["cross", "bad"],
  denied: ["ban", "bad"],
  cancelled: ["dash", "muted"],
  stopped: ["dash", "muted"],
};

export const toneOf = (status: AnyStatus) => `tone-${LOOKS[status][1]}`;

export function Status({ status }: { status: AnyStatus }) {
  return (
    <span class={`status ${toneOf(status)}`}>
      <Icon name={LOOKS[status][0]} />
      {status}
    </span>
  );
}

export function StatusIcon({ status }: { status: AnyStatus }) {
  const label = status.replace("_", " ");
  return (
    <span class={`status-icon ${toneOf(status)}`} role="img" aria-label={label} title={label}>
      <Icon name={LOOKS[status][0]} />
    </span>
  );
}
