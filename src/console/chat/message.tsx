import { useState } from "preact/hooks";
import type { Message, ToolCall, Turn } from "../../client/index.ts";
import { isObject } from "../../shared/json.ts";
import { brief } from "../format.ts";
import { href } from "../router.ts";
import { Part } from "../run/call-detail.tsx";
import { CallList } from "../run/call-list.tsx";
import { Savings } from "../run/savings.tsx";
import { useRun } from "../run/use-run.ts";
import { Arguments } from "../ui/arguments.tsx";
import { Code } from "../ui/code.tsx";
import { Icon } from "../ui/icon.tsx";
import { Images } from "../ui/images.tsx";
import { Loaded } from "../ui/states.tsx";
import { type AnyStatus, StatusIcon } from "../ui/status.tsx";
import { spell, TextBlock } from "../ui/text.tsx";
import { Markdown } from "./markdown.tsx";

function ProgramCalls({ id }: { id: string }) {
  return (
    <Loaded from={useRun(id)}>
      {(watched) => (
        <>
          <Savings run={watched.run} />
          {watched.calls.length > 0 && <CallList watched={watched} />}
        </>
      )}
    </Loaded>
  );
}

function statusOf({ result, run_id }: ToolCall, turn: Turn | undefined): AnyStatus {
  if (result) return result.is_error ? "error" : "ok";
  if (turn?.status !== "waiting") return "running";
  return run_id ? "waiting" : "queued";
}

function ToolBlock({ call, turn }: { call: ToolCall; turn: Turn | undefined }) {
  const { tool, args, result, run_id } = call;
  const [open, setOpen] = useState(false);
  const code = tool === "codemode" && isObject(args) && typeof args.code === "string" ? args.code : undefined;
  return (
    <details class="panel tool-block" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" />
        <StatusIcon status={statusOf(call, turn)} />
        <span class="call-text">
          <b>{spell(tool)}</b> {spell(code?.trim().slice(0, 200).split("\n")[0] ?? brief(args))}
        </span>
      </summary>
      {open && (
        <div class="parts">
          <Part title={code === undefined ? "Arguments" : "Program"}>
            {code === undefined ? <Arguments tool={tool} args={args} /> : <Code code={code} />}
          </Part>
          {result && (
            <Part title={result.is_error ? "Error" : "Result"}>
              <TextBlock text={result.text} class={result.is_error ? "faulty" : ""} />
              <Images images={result.images} />
            </Part>
          )}
          {run_id && code !== undefined && <ProgramCalls id={run_id} />}
          {run_id && <a href={href(["runs", run_id])}>Open this run</a>}
        </div>
      )}
    </details>
  );
}

export function MessageView({ message, turn }: { message: Message; turn: Turn | undefined }) {
  if (message.role === "user")
    return (
      <article class="message from-user" aria-label="You">
        {spell(message.text)}
        <Images images={message.images} />
      </article>
    );
  if (message.text === "" && message.tool_calls.length === 0) return null;
  return (
    <article class="message stack tight" aria-label="Agent">
      {message.text && <Markdown text={message.text} />}
      {message.tool_calls.map((call) => (
        <ToolBlock key={call.id} call={call} turn={turn} />
      ))}
    </article>
  );
}
