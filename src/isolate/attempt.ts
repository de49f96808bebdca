/** 0 if a pipe that does not block is not ready, or is closed: the ordinary way of using it then reports that. */
export function attempt(transfer: () => number): number {
  try {
    return transfer();
  } catch {
    return 0;
  }
}
