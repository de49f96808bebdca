import { vi } from "vitest";

/** Waits for a condition, with patience for a loaded machine, and resolves to its first truthy value. */
export function until(condition) {
  return vi.waitUntil(condition, { timeout: 30_000, interval: 20 });
}
