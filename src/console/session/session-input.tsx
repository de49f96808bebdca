import { useId } from "preact/hooks";
import { useService } from "../service.ts";

export function SessionInput({
  value,
  placeholder,
  onChange,
}: {
  value: string;
  placeholder: string;
  onChange(name: string): void;
}) {
  const { sessions, info } = useService();
  const list = useId();
  return (
    <label class="prefixed">
      <span>Session</span>
      <input
        list={list}
        maxLength={200}
        value={value}
        placeholder={placeholder}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      <datalist id={list}>
        {sessions.value?.map(({ id, caller }) => caller === info.caller && <option key={id} value={id} />)}
      </datalist>
    </label>
  );
}
