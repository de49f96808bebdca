import { useService } from "../service.ts";

/** Names the token that something belongs to, unless it is the viewer's own. */
export function Owner({ caller }: { caller: string }) {
  if (caller === useService().info.caller) return null;
  return (
    <span class="status tone-accent" title={`Belongs to the token "${caller}"`}>
      {caller}
    </span>
  );
}
