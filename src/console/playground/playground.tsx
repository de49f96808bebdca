import { useMemo, useState } from "preact/hooks";
import type { RunRequest } from "../../client/index.ts";
import { Editor } from "../editor/editor.tsx";
import { useAction, useDraft, useResource } from "../hooks.ts";
import { href, type Query, setQuery } from "../router.ts";
import { CallList } from "../run/call-list.tsx";
import { Output } from "../run/output.tsx";
import { CancelRun, RunView } from "../run/run-view.tsx";
import { hasEnded, useRun } from "../run/use-run.ts";
import { useService } from "../service.ts";
import { SessionInput } from "../session/session-input.tsx";
import { Icon } from "../ui/icon.tsx";
import { Empty, Failure, Loaded, Notice, PageHead } from "../ui/states.tsx";
import { SubmitKey } from "../ui/submit-key.tsx";
import { EXAMPLES, FIRST_EXAMPLE } from "./examples.ts";

interface Props {
  query: Query;
  /** What to start from. A rerun keeps its profile, tools and options, so that it can do no more than the first did. */
  base: RunRequest;
  reusable: boolean;
  /** The other token that ran it first. Its grants and its session do not carry over. */
  author?: string;
}

const sameProgram = (one: string, other: string) => one.replaceAll("\r\n", "\n") === other.replaceAll("\r\n", "\n");

function Workbench({ query, base, reusable, author }: Props) {
  const { client, info, sessions } = useService();
  const [code, setCode] = useDraft(`program:${query.from ?? ""}`, base.code);
  const [reusing, setReusing] = useState(reusable);
  const session = (query.session ?? base.session) || undefined;
  const id = query.run ?? query.from;
  const watching = useRun(id);
  const ran = useResource(async (signal) => (id ? client.runs.source(id, { signal }) : undefined), [id]).value;
  const { profile, tools: only } = base;
  const listing = useResource(
    (signal) => client.tools.list({ session, profile, tools: only, interactive: true, signal }),
    [session],
  );
  const starting = useAction();

  const run = watching.value?.run;
  const active = run !== undefined && !hasEnded(run);
  const unchanged = ran && "code" in ran && sameProgram(ran.code, code);
  const fault = useMemo(() => (unchanged ? run?.error : undefined), [unchanged, run?.id, run?.status]);

  const start = (text: string) =>
    active ||
    starting.run(async () => {
      const request = { ...base, code: text, session, reuse: reusing ? id : undefined, interactive: true, wait: false };
      setQuery({ run: (await client.runs.start(request)).id });
      sessions.reload();
    });

  return (
    <>
      <PageHead title="Playground">
        <select
          aria-label="Examples"
          value=""
          onChange={({ currentTarget: select }) => {
            setCode(EXAMPLES[select.value] ?? code);
            select.value = "";
          }}
        >
          <option value="">Examples</option>
          {Object.keys(EXAMPLES).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <div class="row push">
          {id && (
            <label
              class="check"
              title="A call that matches one of the run shown gets its result, and is not made again"
            >
              <input type="checkbox" checked={reusing} onChange={(event) => setReusing(event.currentTarget.checked)} />
              Reuse calls
            </label>
          )}
          <SessionInput
            value={session ?? ""}
            placeholder="No session"
            onChange={(name) => setQuery({ session: name })}
          />
          {active && <CancelRun id={run.id} />}
          <button
            type="button"
            class="primary"
            disabled={active || starting.busy || !info.codemode_enabled}
            onClick={() => start(code)}
          >
            <Icon name="play" /> Run <SubmitKey />
          </button>
        </div>
      </PageHead>
      <div class="workbench">
        <div class="editor-pane">
          <Editor
            label="Program"
            text={code}
            tools={listing.value?.tools ?? []}
            fault={fault}
            onChange={setCode}
            onSubmit={start}
          />
        </div>
        <div class="page stack">
          {!info.codemode_enabled && <Notice tone="warn">Programs are turned off in this service's config.</Notice>}
          {author && (
            <Notice tone="warn">
              This program came from the token <b>{author}</b>. Here it runs with your grants and in your sessions,
              which may allow more.
            </Notice>
          )}
          <Failure error={starting.error} />
          {id === undefined ? (
            <Empty icon="play" title="Run a program">
              <p>
                Type <code>tools.</code> to see what it may call. Its output and each of its calls appear here.
              </p>
            </Empty>
          ) : (
            <Loaded key={id} from={watching}>
              {(watched) => (
                <RunView watched={watched}>
                  <Output watched={watched} />
                  {watched.calls.length > 0 && <CallList watched={watched} />}
                  <a href={href(["runs", id])}>Open this run</a>
                </RunView>
              )}
            </Loaded>
          )}
        </div>
      </div>
    </>
  );
}

function Rerun({ from, query }: { from: string; query: Query }) {
  const { client, info } = useService();
  const earlier = useResource(
    async (signal) => {
      const [base, run] = await Promise.all([client.runs.source(from, { signal }), client.runs.get(from, { signal })]);
      if (!("code" in base)) throw new Error("That run was a direct call, so it has no program to edit.");
      const own = run.caller === info.caller;
      return { base, reusable: own && !run.undone, author: own ? undefined : run.caller };
    },
    [from],
  );
  return <Loaded from={earlier}>{(start) => <Workbench query={query} {...start} />}</Loaded>;
}

export function Playground({ query }: { query: Query }) {
  if (query.from) return <Rerun key={query.from} from={query.from} query={query} />;
  return <Workbench query={query} base={{ code: FIRST_EXAMPLE, session: "playground" }} reusable={false} />;
}
