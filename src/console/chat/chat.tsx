import { useLayoutEffect, useRef } from "preact/hooks";
import type { Session, Turn } from "../../client/index.ts";
import { count, number } from "../format.ts";
import { useAction, useDraft } from "../hooks.ts";
import { PendingList } from "../pending/pending-list.tsx";
import { hasEnded } from "../run/use-run.ts";
import { useService } from "../service.ts";
import { Icon } from "../ui/icon.tsx";
import { Empty, Failure, Loaded, Notice } from "../ui/states.tsx";
import { spell } from "../ui/text.tsx";
import { MessageView } from "./message.tsx";
import { Side } from "./side.tsx";
import { useConversation } from "./use-conversation.ts";

function TurnState({ turn: { status, error, stop_reason, steps, usage } }: { turn: Turn }) {
  if (status === "waiting") return null;
  if (status === "running")
    return (
      <p class="row muted" role="status">
        <Icon name="spinner" /> Working…
      </p>
    );
  return (
    <>
      {error && <Notice tone={error.code === "cancelled" ? "warn" : "bad"}>{spell(error.message)}</Notice>}
      {stop_reason === "max_tokens" && <Notice tone="warn">The reply was cut off at the model's limit.</Notice>}
      {stop_reason === "refusal" && <Notice tone="warn">The model refused.</Notice>}
      <small>
        {count(steps, "step")} · {number(usage.input_tokens)} tokens in, {number(usage.output_tokens)} out
      </small>
    </>
  );
}

export function Chat({ session, onProgress }: { session: Session; onProgress(): void }) {
  const { info } = useService();
  const conversation = useConversation(session, onProgress);
  const [draft, setDraft] = useDraft(`message:${session.caller}/${session.id}`, "");
  const sending = useAction();
  const feed = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  const { messages = [], turn } = conversation.value ?? {};
  const busy = turn !== undefined && !hasEnded(turn);
  const last = messages.at(-1);
  const growth = [messages.length, last?.text, last?.role === "assistant" && last.tool_calls.length, turn?.status];

  useLayoutEffect(() => {
    if (atEnd.current) feed.current?.scrollTo(0, feed.current.scrollHeight);
  }, growth);

  function send(event: Event): void {
    event.preventDefault();
    if (busy || !draft.trim()) return;
    atEnd.current = true;
    // The draft goes only once the message is accepted.
    void sending.run(() => conversation.send(draft).then(() => setDraft("")));
  }

  return (
    <div class="chat">
      <div class="thread">
        <div
          class="feed"
          ref={feed}
          onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
            atEnd.current = scrollHeight - scrollTop - clientHeight < 40;
          }}
        >
          <div class="stack" role="log" aria-label="Conversation">
            <Loaded from={conversation}>
              {() =>
                messages.length === 0 && (
                  <Empty
                    icon="chat"
                    title={info.models.length > 0 ? "Give the agent a task" : "No model is configured"}
                  >
                    {info.models.length > 0 ? (
                      <p>It works with this session's tools, and stops for whatever needs your approval.</p>
                    ) : (
                      <p>
                        Add <code>models.main</code> to the service's config to chat with the agent. Programs run
                        without one.
                      </p>
                    )}
                  </Empty>
                )
              }
            </Loaded>
            {messages.map((message, index) => (
              <MessageView key={index} message={message} turn={turn} />
            ))}
            {turn && <PendingList pending={turn.pending} answer={conversation.answer} />}
            {turn && <TurnState turn={turn} />}
          </div>
        </div>
        <form class="composer stack tight" onSubmit={send}>
          <Failure error={sending.error} />
          <div class="composer-box">
            <textarea
              aria-label="Message"
              placeholder="Message the agent"
              title="Enter sends, and Shift+Enter starts a new line"
              rows={2}
              value={draft}
              readOnly={sending.busy}
              onInput={(event) => setDraft(event.currentTarget.value)}
              onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
            />
            {busy ? (
              <button key="stop" type="button" onClick={() => sending.run(conversation.cancel)}>
                <Icon name="stop" /> Stop
              </button>
            ) : (
              <button key="send" type="submit" class="primary" disabled={sending.busy || !draft.trim()}>
                Send
              </button>
            )}
          </div>
        </form>
      </div>
      <Side session={session} onChange={onProgress} />
    </div>
  );
}
