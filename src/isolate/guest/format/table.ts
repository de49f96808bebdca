import { formatValue } from "./value.ts";

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.keys(value).length > 0 && !(value instanceof Error);
}

function rowsOf(data: unknown): [unknown, unknown][] {
  if (data instanceof Map) return [...data];
  if (data instanceof Set || Array.isArray(data)) return [...[...data].entries()];
  return isRecord(data) ? Object.entries(data) : [];
}

/** `console.table` as a Markdown table. Cells are not padded: a model pays for every space. */
export function formatTable(data: unknown, columns: unknown, onPromise: () => void): string {
  const rows = rowsOf(data);
  if (rows.length === 0) return formatValue(data, onPromise);
  const names = Array.isArray(columns)
    ? columns.map(String)
    : [...new Set(rows.flatMap(([, row]) => (isRecord(row) ? Object.keys(row) : [])))];
  const hasBareValues = rows.some(([, row]) => !isRecord(row));
  const cell = (value: unknown) => formatValue(value, onPromise).replaceAll("|", "\\|").replace(/\r?\n/g, "\\n");
  const header = ["(index)", ...names, ...(hasBareValues ? ["(value)"] : [])];
  const body = rows.map(([index, row]) => {
    const record = isRecord(row) ? row : undefined;
    const fields = names.map((name) => (record && Object.hasOwn(record, name) ? record[name] : ""));
    return [index, ...fields, ...(hasBareValues ? [record ? "" : row] : [])];
  });
  return [header, header.map(() => "-"), ...body].map((cells) => `| ${cells.map(cell).join(" | ")} |`).join("\n");
}
