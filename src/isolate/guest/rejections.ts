// isolated-vm reports a rejection that has no handler at the end of the entry in which it happened, and says nothing if
// the program awaits it later. So a report is only a suspicion, until the program ends without having looked.
import { innermostFrame } from "./errors.ts";

export interface Report {
  /** Absent for a value that is no Error. */
  message?: string;
  stack?: string;
  shown: string;
}

const NAMED = 5;
const NativePromise = Promise;
const { then } = Promise.prototype;
const suspects = new Map<string, { warning: string; count: number }>();
let watching = false;

function keyOf({ message, stack }: { message?: unknown; stack?: unknown }): string {
  if (typeof stack !== "string") return "";
  const frame = innermostFrame(stack);
  return `${frame?.line}:${frame?.column}:${String(message).slice(0, 500)}`;
}

function clear(reason: unknown): void {
  const key = keyOf(Object(reason));
  const suspect = suspects.get(key);
  if (suspect && --suspect.count === 0) suspects.delete(key);
}

/** Both `await` and `then` read a promise's constructor. The getter slows them, so only a report installs it. */
function watchForHandlers(): void {
  const seen = new WeakSet<object>();
  Reflect.defineProperty(NativePromise.prototype, "constructor", {
    get(this: Promise<unknown>) {
      if (suspects.size > 0 && this !== NativePromise.prototype && !seen.has(this)) {
        seen.add(this);
        try {
          then.call(this, undefined, clear);
        } catch {
          // It only inherits from a promise.
        }
      }
      return NativePromise;
    },
  });
  watching = true;
}

export function suspectRejection(report: Report): void {
  if (!watching) watchForHandlers();
  const frame = innermostFrame(report.stack ?? "");
  const subject = frame?.name?.startsWith("tools.") ? `${frame.name} failed` : "A promise was rejected";
  const warning = `${subject}${frame ? ` at line ${frame.line}` : ""} and nothing awaited it: ${report.shown}`;
  const key = keyOf(report);
  suspects.set(key, { warning, count: (suspects.get(key)?.count ?? 0) + 1 });
}

export function rejectionWarnings(): string[] {
  const warnings = [...suspects.values()].map(({ warning, count }) =>
    count > 1 ? `${warning} (${count} times)` : warning,
  );
  if (warnings.length <= NAMED) return warnings;
  return [...warnings.slice(0, NAMED), `${warnings.length - NAMED} more rejections were never awaited.`];
}
