import { EditorView } from "@codemirror/view";
import { SYNTAX_KINDS } from "../ui/syntax.ts";

/** The page's rules stop at the shadow root, but its variables pass, and with them light and dark. */
export const theme = EditorView.theme({
  ...Object.fromEntries(SYNTAX_KINDS.map((kind) => [`.syntax-${kind}`, { color: `var(--syntax-${kind})` }])),
  "&": { height: "100%", fontSize: "12.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "20px" },
  ".cm-content": { padding: "12px 0", caretColor: "var(--text)" },
  ".cm-line": { padding: "0 12px 0 8px" },
  ".cm-gutters": { background: "transparent", color: "var(--faint)", border: "none", paddingLeft: "8px" },
  ".cm-activeLineGutter": { background: "transparent" },
  "&.cm-focused .cm-activeLineGutter": { color: "var(--accent)" },
  "&.cm-focused .cm-matchingBracket": { background: "var(--line)" },
  ".cm-fault-line": { background: "var(--bad-wash)" },
  ".cm-fault": { textDecoration: "underline wavy var(--bad)", textUnderlineOffset: "3px" },
  ".cm-fault-message": {
    padding: "2px 8px 6px",
    color: "var(--bad)",
    background: "var(--bad-wash)",
    font: "12px/18px var(--sans)",
  },
  ".cm-tooltip": {
    background: "var(--surface)",
    border: "1px solid var(--line-strong)",
    borderRadius: "6px",
    boxShadow: "var(--shadow)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": {
    fontFamily: "var(--mono)",
    maxHeight: "16em",
    maxWidth: "min(380px, 90vw)",
    padding: "3px",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 8px", borderRadius: "4px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent-wash)", color: "var(--text)" },
  ".cm-completionMatchedText": { textDecoration: "none", color: "var(--accent)" },
  ".cm-completionDetail": { fontStyle: "normal", color: "var(--muted)", marginLeft: "12px" },
  ".cm-tooltip.cm-completionInfo": { padding: "8px 10px", font: "12px/18px var(--sans)", width: "260px" },
});
