import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { messageOf } from "../format.ts";
import type { Resource } from "../hooks.ts";
import { Icon, type IconName } from "./icon.tsx";
import { spell } from "./text.tsx";

function Loading() {
  return (
    <div class="loading" role="status">
      <Icon name="spinner" /> Loading…
    </div>
  );
}

export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Notice({ tone, children }: { tone: "warn" | "bad" | "good"; children: ComponentChildren }) {
  return (
    <div class={`notice tone-${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={tone === "good" ? "check" : "warning"} />
      <div>{children}</div>
    </div>
  );
}

export function Failure({ error, retry }: { error: unknown; retry?: () => void }) {
  if (error === undefined) return null;
  return (
    <Notice tone="bad">
      {spell(messageOf(error))}{" "}
      {retry && (
        <button type="button" class="link" onClick={retry}>
          Try again
        </button>
      )}
    </Notice>
  );
}

export function Loaded<Value>({
  from,
  children,
}: {
  from: Resource<Value>;
  children(value: Value): ComponentChildren;
}) {
  return (
    <>
      <Failure error={from.error} retry={from.reload} />
      {from.value === undefined ? from.error === undefined && <Loading /> : children(from.value)}
    </>
  );
}

export function PageHead({ title, children }: { title: string; children?: ComponentChildren }) {
  useEffect(() => {
    document.title = `${title} · codemode`;
  }, [title]);
  return (
    <header class="page-head">
      <h1>{spell(title)}</h1>
      {children}
    </header>
  );
}
