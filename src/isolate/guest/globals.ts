import type { Bridge } from "../protocol.ts";
import { allTools, describeTool, searchTools, toolsObject } from "./calls.ts";
import { patchIntl, performanceNow, replaceDate } from "./clock.ts";
import { exit, fail } from "./ending.ts";
import { consoleObject, image, print } from "./printing.ts";
import { random, randomUUID } from "./random.ts";
import { load, store } from "./store.ts";
import { clearTimer, setImmediate, setInterval, setTimeout } from "./timers.ts";

/** In a bundle of their own, since most programs use none of them. */
const WEB = ["URL", "URLSearchParams", "TextEncoder", "TextDecoder", "atob", "btoa", "structuredClone"] as const;

type WebGlobals = Record<(typeof WEB)[number], unknown>;

const { defineProperty } = Object;
// biome-ignore lint/security/noGlobalEval: it evaluates our own bundle, inside the isolate
const evaluate = eval;

function lazy(name: string, make: () => unknown): void {
  const set = (value: unknown) => {
    defineProperty(globalThis, name, { value, writable: true, configurable: true });
    return value;
  };
  defineProperty(globalThis, name, { get: () => set(make()), set, configurable: true });
}

/** A resizable buffer is not counted against the isolate's memory limit. */
function fixedSizeBuffers(): ArrayBufferConstructor {
  const { construct } = Reflect;
  const FixedSize = new Proxy(ArrayBuffer, {
    construct(Native, [length, options], target) {
      if (options?.maxByteLength !== undefined) throw new TypeError("Resizable buffers are not available");
      return construct(Native, [length], target);
    },
  });
  ArrayBuffer.prototype.constructor = FixedSize;
  return FixedSize;
}

function queueMicrotask(callback: () => void): void {
  Promise.resolve()
    .then(() => callback())
    .catch(fail);
}

export function installGlobals(bridge: Bridge, withheld: string[]): void {
  for (const name of withheld) Reflect.deleteProperty(globalThis, name);
  Math.random = random;
  patchIntl();
  Object.assign(globalThis, {
    Date: replaceDate(),
    ArrayBuffer: fixedSizeBuffers(),
    tools: toolsObject(),
    console: consoleObject(),
    text: print,
    print,
    image,
    exit,
    store,
    load,
    searchTools,
    describeTool,
    setTimeout,
    setInterval,
    setImmediate,
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
    clearImmediate: clearTimer,
    queueMicrotask,
    crypto: { randomUUID },
    performance: { now: performanceNow },
  });
  lazy("ALL_TOOLS", allTools);
  let web: WebGlobals | undefined;
  const loadWeb = (): WebGlobals =>
    evaluate(bridge("web", "")).webGlobals((operation: string, json: string) => bridge("service", operation, json));
  for (const name of WEB) {
    lazy(name, () => {
      web ??= loadWeb();
      return web[name];
    });
  }
}
