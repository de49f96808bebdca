import { acceptCompletion, autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { javascript, typescriptLanguage } from "@codemirror/lang-javascript";
import { bracketMatching, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import type { RunError, ToolInfo } from "../../client/index.ts";
import { highlighter } from "../ui/syntax.ts";
import { completeTools } from "./completion.ts";
import { faultField, showFault } from "./fault.ts";
import { theme } from "./theme.ts";

export interface EditorProps {
  label: string;
  text: string;
  /** Given for a program, and left out for a value, which gets no completion. */
  tools?: ToolInfo[];
  fault?: RunError;
  onChange(text: string): void;
  onSubmit(text: string): void;
}

/** Left to type over coloured text itself, Chromium copies the colour into an inline style, which the policy refuses. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    const { from, to } = state.selection.main;
    if (inputType !== "insertText" || !data || from === to) return false;
    const insert = () => state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    const handled = state.facet(EditorView.inputHandler).some((handle) => handle(view, from, to, data, insert));
    if (!handled) view.dispatch(insert());
    return true;
  },
});

export function mountEditor(host: HTMLElement, props: () => EditorProps) {
  // In a shadow root CodeMirror uses constructed stylesheets, which the Content-Security-Policy allows.
  const root = host.attachShadow({ mode: "open" });
  let setting = false;
  const submit = ({ state }: EditorView) => {
    props().onSubmit(state.doc.toString());
    return true;
  };
  const view = new EditorView({
    root,
    parent: root,
    doc: props().text,
    extensions: [
      keymap.of([
        { key: "Mod-Enter", run: submit },
        { key: "Tab", run: acceptCompletion },
      ]),
      keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
      [lineNumbers(), highlightActiveLineGutter(), highlightSpecialChars(), EditorView.lineWrapping],
      [history(), indentOnInput(), bracketMatching(), closeBrackets(), typeOverSelection],
      [javascript({ typescript: true }), syntaxHighlighting(highlighter), theme, faultField],
      props().tools ? autocompletion({ icons: false }) : [],
      typescriptLanguage.data.of({ autocomplete: completeTools(() => props().tools ?? []) }),
      EditorView.contentAttributes.of({ "aria-label": props().label }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (docChanged && !setting) props().onChange(state.doc.toString());
      }),
    ],
  });
  return {
    setText(text: string) {
      if (view.state.toText(text).eq(view.state.doc)) return;
      setting = true;
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } });
      setting = false;
    },
    setFault: (fault: RunError | undefined) => showFault(view, fault),
    destroy: () => view.destroy(),
  };
}
