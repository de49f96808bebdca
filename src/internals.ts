import type { assemble } from "./assemble.ts";
import type { Runtime } from "./library.ts";

/** What the doors reach behind a `Runtime`. It is no part of the package's exports. */
export type Internals = Awaited<ReturnType<typeof assemble>>;

const internals = new WeakMap<Runtime, Internals>();

export function attachInternals(runtime: Runtime, parts: Internals): Runtime {
  internals.set(runtime, parts);
  return runtime;
}

export function internalsOf(runtime: Runtime): Internals {
  const parts = internals.get(runtime);
  if (!parts) throw new TypeError("Expected a runtime: pass the result of `await createRuntime()`.");
  return parts;
}
