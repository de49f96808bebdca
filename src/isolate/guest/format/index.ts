export { formatLine } from "./line.ts";
export { formatTable } from "./table.ts";
export { formatValue } from "./value.ts";
