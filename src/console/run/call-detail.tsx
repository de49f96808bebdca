import type { ComponentChildren } from "preact";
import type { CallRecord, Decision } from "../../client/index.ts";
import { useResource } from "../hooks.ts";
import { useService } from "../service.ts";
import { Arguments } from "../ui/arguments.tsx";
import { Loaded } from "../ui/states.tsx";
import { spell, TextBlock } from "../ui/text.tsx";
import { Value } from "../ui/value.tsx";
import { useHeight } from "./use-window.ts";

const TONES: Record<Decision["decision"], string> = {
  allow: "good",
  deny: "bad",
  failed: "bad",
  ask: "warn",
  rewrite: "accent",
};

export function Part({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="part">
      <h3>{title}</h3>
      <div>{children}</div>
    </div>
  );
}

function Parts({ call: { tool, args, original_args, result, error, decisions } }: { call: CallRecord }) {
  return (
    <>
      <Part title="Arguments">
        <Arguments tool={tool} args={args} />
      </Part>
      {original_args !== undefined && (
        <Part title="Before hooks">
          <Arguments tool={tool} args={original_args} />
        </Part>
      )}
      {decisions.length > 0 && (
        <Part title="Decisions">
          <ol class="decisions">
            {decisions.map(({ by, decision, name, phase, reason }, index) => (
              <li key={index}>
                <span class={`status tone-${TONES[decision]}`}>{decision}</span> {phase ? `${phase}-${by}` : by}{" "}
                {name && <code>{spell(name)}</code>} {reason && <span class="muted">{spell(reason)}</span>}
              </li>
            ))}
          </ol>
        </Part>
      )}
      {result !== undefined && (
        <Part title="Result">
          <Value value={result} />
        </Part>
      )}
      {error && (
        <Part title="Error">
          <TextBlock class="faulty" text={`${error.code}: ${error.message}`} />
          {error.details && <Value value={error.details} />}
        </Part>
      )}
    </>
  );
}

interface Props {
  runId: string;
  call: CallRecord;
  /** Held while it loads, so that scrolling back to it does not shift the list. */
  height: number;
  onHeight(px: number): void;
}

export function CallDetail({ runId, call, height, onHeight }: Props) {
  const { client } = useService();
  const whole = useResource(
    async (signal) => {
      if (!call.cut?.length) return call;
      return (await client.runs.calls(runId, { cursor: String(call.id - 1), limit: 1, signal })).calls[0] ?? call;
    },
    [runId, call.id, call.status, call.decisions.length],
  );
  return (
    <div class="parts" ref={useHeight(onHeight)} style={{ minHeight: whole.value ? "0" : `${height}px` }}>
      <Loaded from={whole}>{(value) => <Parts call={value} />}</Loaded>
    </div>
  );
}
