interface Props {
  label: string;
  placeholder: string;
  value: string;
  onChange(value: string): void;
}

export function FilterInput({ label, placeholder, value, onChange }: Props) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={placeholder}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
    />
  );
}
