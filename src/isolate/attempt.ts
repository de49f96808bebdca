/** The bytes that a read or write moved, or 0 if it failed. For callers that have a slower way, which reports faults. */
export function attempt(transfer: () => number): number {
  try {
    return transfer();
  } catch {
    return 0;
  }
}
