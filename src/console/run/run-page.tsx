import { useState } from "preact/hooks";
import type { UndoResult } from "../../client/index.ts";
import { ago, count } from "../format.ts";
import { useResource } from "../hooks.ts";
import { href, type Query, sessionHref, setQuery } from "../router.ts";
import { useService } from "../service.ts";
import { Code } from "../ui/code.tsx";
import { Confirm } from "../ui/confirm.tsx";
import { Icon } from "../ui/icon.tsx";
import { Owner } from "../ui/owner.tsx";
import { Loaded, Notice, PageHead } from "../ui/states.tsx";
import { spell } from "../ui/text.tsx";
import { Value } from "../ui/value.tsx";
import { CallList } from "./call-list.tsx";
import { Output } from "./output.tsx";
import { CancelRun, RunView } from "./run-view.tsx";
import { hasEnded, useRun } from "./use-run.ts";

const listed = (names: string[]) => spell(names.slice(0, 20).join(", ") + (names.length > 20 ? ", …" : ""));

function Undone({ result: { restored, not_undone } }: { result: UndoResult }) {
  return (
    <Notice tone={not_undone.length > 0 ? "warn" : "good"}>
      Restored {count(restored.length, "file")}
      {restored.length > 0 && ": "}
      {listed(restored)}
      {not_undone.length > 0 && <p>Not undone: {listed(not_undone.map(({ id, tool }) => `${tool} (call ${id})`))}</p>}
    </Notice>
  );
}

export function RunPage({ id, query }: { id: string; query: Query }) {
  const { client, info } = useService();
  const watching = useRun(id);
  const source = useResource((signal) => client.runs.source(id, { signal }), [id]);
  const [undone, setUndone] = useState<UndoResult>();
  const run = watching.value?.run;
  const undo = async () => {
    setUndone(await client.runs.undo(id));
    watching.reload();
  };
  return (
    <>
      <PageHead title="Run">
        <code class="muted">{id}</code>
        {run && <Owner caller={run.caller} />}
        {run && source.value?.session !== undefined && (
          <a href={sessionHref({ id: run.session, caller: run.caller }, info.caller)}>{spell(run.session)}</a>
        )}
        {run && <time title={new Date(run.created_at).toLocaleString()}>{ago(run.created_at)}</time>}
        <div class="row push">
          {run && !hasEnded(run) && <CancelRun id={id} />}
          {run && hasEnded(run) && !run.undone && run.stats.tool_calls > 0 && (
            <Confirm
              question="Undo this run?"
              consequence="Files that its file tools changed are put back. Commands, requests and the store are not, and the run can no longer be reused."
              verb="Restore files"
              action={undo}
            >
              <Icon name="undo" /> Undo
            </Confirm>
          )}
          {run?.kind === "program" && hasEnded(run) && (
            <a class="button" href={href([], { from: id })}>
              <Icon name="edit" /> Edit and rerun
            </a>
          )}
        </div>
      </PageHead>
      <div class="page stack">
        {undone && <Undone result={undone} />}
        <Loaded from={watching}>
          {(watched) => (
            <RunView watched={watched}>
              <div class="pair overview">
                <section class="panel" aria-label="Source">
                  <header>
                    <h2>{watched.run.kind === "program" ? "Program" : "Direct call"}</h2>
                  </header>
                  <div class="source">
                    <Loaded from={source}>
                      {(sent) =>
                        "code" in sent ? (
                          <Code code={sent.code} errorLine={watched.run.error?.line} />
                        ) : (
                          <Value value={sent} />
                        )
                      }
                    </Loaded>
                  </div>
                </section>
                <Output watched={watched} />
              </div>
              {watched.calls.length > 0 && (
                <CallList
                  watched={watched}
                  linked={Number(query.call) || undefined}
                  onToggle={(call, open) => setQuery({ call: open ? String(call) : undefined })}
                />
              )}
            </RunView>
          )}
        </Loaded>
      </div>
    </>
  );
}
