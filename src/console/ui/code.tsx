import { highlightCode } from "@lezer/highlight";
import { parser } from "@lezer/javascript";
import type { ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { highlighter } from "./syntax.ts";
import { spell, TextBlock } from "./text.tsx";

const HIGHLIGHTED_CHARS = 50_000;
const typescript = parser.configure({ dialect: "ts" });

function linesOf(source: string): ComponentChild[][] {
  const code = source.replaceAll("\r\n", "\n").trimEnd();
  const lines: ComponentChild[][] = [[]];
  const put = (text: string, kind: string) => lines.at(-1)?.push(<span class={kind}>{spell(text)}</span>);
  highlightCode(code, typescript.parse(code), highlighter, put, () => lines.push([]));
  return lines;
}

/** A program, to read. */
export function Code({ code, errorLine }: { code: string; errorLine?: number }) {
  const lines = useMemo(() => (code.length > HIGHLIGHTED_CHARS ? undefined : linesOf(code)), [code]);
  if (!lines) return <TextBlock text={code} />;
  return (
    <pre class="code">
      {lines.map((line, index) => (
        <div key={index} class={index + 1 === errorLine ? "faulty" : undefined}>
          {line}
        </div>
      ))}
    </pre>
  );
}
