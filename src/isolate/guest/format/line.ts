import { formatQuoted, formatValue } from "./value.ts";

function substitute(letter: string, value: unknown, onPromise: () => void): string {
  if (letter === "c") return "";
  if (letter === "s" || typeof value === "bigint" || value instanceof Promise) return formatValue(value, onPromise);
  if (letter !== "d" && letter !== "i" && letter !== "f") return formatQuoted(value, onPromise);
  if (typeof value === "symbol" || (typeof value === "object" && value !== null)) return "NaN";
  if (letter === "d") return String(Number(value));
  return String(letter === "i" ? Number.parseInt(String(value), 10) : Number.parseFloat(String(value)));
}

/** The arguments of one `console.log`, as its line. */
export function formatLine(values: unknown[], onPromise: () => void): string {
  const first = values[0];
  if (values.length === 0) return "";
  if (values.length === 1) return formatValue(first, onPromise);
  let next = 1;
  let line =
    typeof first === "string"
      ? first.replace(/%([sdifjoOc%])/g, (directive, letter: string) => {
          if (letter === "%") return "%";
          return next < values.length ? substitute(letter, values[next++], onPromise) : directive;
        })
      : formatValue(first, onPromise);
  while (next < values.length) line += ` ${formatValue(values[next++], onPromise)}`;
  return line;
}
