import { useState } from "preact/hooks";
import { ago, count } from "../format.ts";
import { href } from "../router.ts";
import { CancelRun, RunPending } from "../run/run-view.tsx";
import { useService } from "../service.ts";
import { Empty, Loaded, PageHead } from "../ui/states.tsx";
import { spell } from "../ui/text.tsx";

const PAGE = 50;

export function WaitingPage() {
  const [length, setLength] = useState(PAGE);
  const { waiting, info } = useService();
  return (
    <>
      <PageHead title="Waiting for you" />
      <div class="page stack column loose">
        <Loaded from={waiting}>
          {({ items: runs, more }) => (
            <>
              {runs.length === 0 && (
                <Empty icon="inbox" title="Nothing is waiting">
                  <p>
                    An interactive run stops here when it asks a question, or makes a call that a rule such as{" "}
                    <code>--ask-write</code> covers.
                  </p>
                </Empty>
              )}
              {/* Oldest first, so that a newcomer never moves a button from under the pointer. */}
              {runs
                .slice(-length)
                .toReversed()
                .map((run) => (
                  <article key={run.id} class="stack tight">
                    <div class="row origin">
                      <a href={href(["runs", run.id])}>
                        <code>{spell(run.title || run.id)}</code>
                      </a>
                      <span class="muted push">
                        {run.caller !== info.caller && `${run.caller} · `}
                        {run.session !== run.id && spell(`${run.session} · `)}
                        {ago(run.created_at)}
                      </span>
                      <CancelRun id={run.id} />
                    </div>
                    <RunPending run={run} />
                  </article>
                ))}
              {runs.length > length && (
                <button type="button" class="centred" onClick={() => setLength(length + PAGE)}>
                  {count(runs.length - length, "newer run")} not shown. Show more
                </button>
              )}
              {more && <a href={href(["runs"], { status: "waiting", kind: "all" })}>Older runs are waiting too</a>}
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}
