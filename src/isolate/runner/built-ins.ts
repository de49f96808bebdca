import type ivm from "isolated-vm";

/**
 * What V8 offers that a program may keep. Left out: what allocates past the memory limit (WebAssembly,
 * SharedArrayBuffer, Atomics), what shows the collector or the real clock (WeakRef, FinalizationRegistry, Temporal),
 * and whatever a later V8 adds.
 */
const KEPT = `AggregateError Array ArrayBuffer AsyncDisposableStack BigInt BigInt64Array BigUint64Array Boolean DataView
Date DisposableStack Error EvalError Float16Array Float32Array Float64Array Function Infinity Int16Array Int32Array
Int8Array Intl Iterator JSON Map Math NaN Number Object Promise Proxy RangeError ReferenceError Reflect RegExp Set
String SuppressedError Symbol SyntaxError TypeError URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray
WeakMap WeakSet decodeURI decodeURIComponent encodeURI encodeURIComponent escape eval globalThis isFinite isNaN
parseFloat parseInt undefined unescape`;

let withheld: string | undefined;

/** The other globals of a new context, with spaces between. They are the same in every isolate, so one is asked. */
export function withheldBuiltIns(context: ivm.Context): string {
  if (withheld === undefined) {
    const kept = new Set(KEPT.split(/\s/));
    const offered: string[] = context.evalSync("Object.getOwnPropertyNames(globalThis)", { copy: true });
    withheld = offered.filter((name) => !kept.has(name)).join(" ");
  }
  return withheld;
}
