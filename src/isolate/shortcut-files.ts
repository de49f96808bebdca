import { randomUUID } from "node:crypto";
import { closeSync, ftruncateSync, openSync, unlinkSync } from "node:fs";

/** In memory, so that no argument or result reaches a disk this way. */
const FOLDER = "/dev/shm";

function openNameless(): number {
  const path = `${FOLDER}/codemode-${randomUUID()}`;
  const descriptor = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  return descriptor;
}

/** The two files of a runner's shortcut, named from the host's end. */
export class ShortcutFiles {
  readonly incoming: number;
  readonly outgoing: number;

  /** Undefined where there is no such folder, as on macOS. */
  static open(): ShortcutFiles | undefined {
    let incoming: number | undefined;
    try {
      incoming = openNameless();
      return new ShortcutFiles(incoming, openNameless());
    } catch {
      if (incoming !== undefined) closeSync(incoming);
      return undefined;
    }
  }

  private constructor(incoming: number, outgoing: number) {
    this.incoming = incoming;
    this.outgoing = outgoing;
  }

  truncate(): void {
    try {
      ftruncateSync(this.incoming);
      ftruncateSync(this.outgoing);
    } catch {
      // Old copies are never read again, and their memory goes with the runner.
    }
  }

  close(): void {
    closeSync(this.incoming);
    closeSync(this.outgoing);
  }
}
