const MODIFIER = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

/** The editor's key for the button that this stands in. */
export function SubmitKey() {
  return (
    <span class="shortcut" aria-hidden="true">
      {MODIFIER} ↵
    </span>
  );
}
