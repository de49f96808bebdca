import { randomUUID } from "node:crypto";

/** An id that is hard to guess and sorts by time, so that new rows land at the end of an index. */
export function newId(prefix: string): string {
  const random = randomUUID();
  return `${prefix}_${Date.now().toString(36).padStart(9, "0")}${random.slice(0, 8)}${random.slice(24)}`;
}
