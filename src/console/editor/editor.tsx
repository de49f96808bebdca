import { useEffect, useRef } from "preact/hooks";
import { useResource } from "../hooks.ts";
import { Loaded } from "../ui/states.tsx";
import type { EditorProps, mountEditor } from "./codemirror.ts";

function Mounted({ mount, ...props }: EditorProps & { mount: typeof mountEditor }) {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<ReturnType<typeof mountEditor>>(null);
  const latest = useRef(props);
  latest.current = props;
  useEffect(() => {
    if (host.current) editor.current = mount(host.current, () => latest.current);
    return () => editor.current?.destroy();
  }, []);
  // Read when the effect runs, which may be some keystrokes after the render that asked for it.
  useEffect(() => editor.current?.setText(latest.current.text), [props.text]);
  useEffect(() => editor.current?.setFault(props.fault), [props.fault]);
  return <div class="editor" ref={host} />;
}

export function Editor(props: EditorProps) {
  const module = useResource(() => import("./codemirror.ts"), []);
  return <Loaded from={module}>{({ mountEditor }) => <Mounted {...props} mount={mountEditor} />}</Loaded>;
}
