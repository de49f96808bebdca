import { SLOW_POLL_MS, useResource } from "../hooks.ts";
import { useService } from "../service.ts";
import { groupOf } from "../session/tool-toggles.tsx";
import { Icon } from "../ui/icon.tsx";
import { spell } from "../ui/text.tsx";

/** One line, which opens: what this token may change, and whatever the service warned of at its start. */
export function Warnings() {
  const { client, info } = useService();
  const listing = useResource((signal) => client.tools.list({ interactive: true, signal }), [], SLOW_POLL_MS);
  const writers = listing.value?.tools.filter((tool) => groupOf(tool) === "Writing").map(({ name }) => name) ?? [];
  const granted = writers.length > 0 ? [`Tools that write, delete or run are granted: ${writers.join(", ")}.`] : [];
  const text = [...info.warnings, ...granted].join(" ");
  if (text === "") return null;
  return (
    <details class="warnings">
      <summary>
        <Icon name="warning" />
        <span>{spell(text)}</span>
      </summary>
    </details>
  );
}
