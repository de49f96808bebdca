// A missing await often throws nothing: `result.length` is undefined, and `JSON.stringify(result)` is `{}`.
import { captureSite, innermostFrame, type Site } from "./errors.ts";

const { get } = Reflect;
const plain = Object.prototype;
let first: Site | undefined;

/** Notes that a promise was taken for its value. */
export function onPromise(): void {
  first ??= captureSite(onPromise);
}

/** A read of something that no promise has goes up the prototype chain, where it can be noticed at no other cost. */
export function watchPromises(): void {
  const watcher = new Proxy(
    {},
    {
      get(target, key, receiver) {
        const asValue = typeof key === "string" ? key === "toString" || !(key in plain) : key === Symbol.iterator;
        if (asValue) onPromise();
        return get(target, key, receiver);
      },
    },
  );
  Object.setPrototypeOf(Promise.prototype, watcher);
}

export function awaitWarnings(): string[] {
  if (!first) return [];
  const line = innermostFrame(String(first.stack))?.line;
  const what =
    line === undefined
      ? "A promise was returned in place of its value"
      : `Line ${line} uses a promise in place of its value`;
  return [`${what}: an await is missing. For several, use await Promise.all([...]).`];
}
