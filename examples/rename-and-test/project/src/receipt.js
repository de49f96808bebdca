import { calcTotal } from "./calc.js";

export function receipt(items) {
  return `Total: ${(calcTotal(items) / 100).toFixed(2)}`;
}
