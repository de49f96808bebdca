import { useLayoutEffect, useRef } from "preact/hooks";
import { useResource } from "../hooks.ts";
import { Loaded } from "../ui/states.tsx";
import type { EditorProps, mountEditor } from "./codemirror.ts";

function Mounted({ mount, ...props }: EditorProps & { mount: typeof mountEditor }) {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<ReturnType<typeof mountEditor>>(null);
  const latest = useRef(props);
  latest.current = props;
  useLayoutEffect(() => {
    if (host.current) editor.current = mount(host.current, () => latest.current);
    return () => editor.current?.destroy();
  }, []);
  // A deferred effect could run a keystroke late, and put the older text back.
  useLayoutEffect(() => editor.current?.setText(props.text), [props.text]);
  useLayoutEffect(() => editor.current?.setFault(props.fault), [props.fault]);
  return <div class="editor" ref={host} />;
}

export function Editor(props: EditorProps) {
  const module = useResource(() => import("./codemirror.ts"), []);
  return <Loaded from={module}>{({ mountEditor }) => <Mounted {...props} mount={mountEditor} />}</Loaded>;
}
