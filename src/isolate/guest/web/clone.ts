import { DOMException } from "./idl.ts";

type Copies = Map<object, object>;
type ViewKind = new (buffer: ArrayBuffer, offset: number, length: number) => ArrayBufferView;

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const UNCLONEABLE = [Promise, WeakMap, WeakSet, Symbol];

function refuse(what: string): never {
  throw new DOMException(`${what} could not be cloned.`, "DataCloneError");
}

function copyView(view: ArrayBufferView, copies: Copies): ArrayBufferView {
  const buffer = copy(view.buffer, copies) as ArrayBuffer;
  if (view instanceof DataView) return new DataView(buffer, view.byteOffset, view.byteLength);
  const array = view as Uint8Array;
  const Kind: ViewKind = Reflect.get(globalThis, array[Symbol.toStringTag]);
  return new Kind(buffer, array.byteOffset, array.length);
}

/** The copy of a value that holds no others. */
function copyLeaf(value: object, copies: Copies): object | undefined {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return value.detached ? refuse("A detached ArrayBuffer") : value.slice(0);
  if (ArrayBuffer.isView(value)) return copyView(value, copies);
  if ([Number, String, Boolean, BigInt].some((kind) => value instanceof kind)) return Object(value.valueOf());
  return undefined;
}

function emptyLike(value: object): object {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof Error) {
    const Kind = ERRORS.find(({ name }) => name === value.name) ?? Error;
    return Object.assign(Object.hasOwn(value, "message") ? new Kind(value.message) : new Kind(), {
      stack: value.stack,
    });
  }
  const tag: unknown = Reflect.get(value, Symbol.toStringTag);
  const builtIn = UNCLONEABLE.some((kind) => value instanceof kind) || /Iterator|Generator|^URL/.test(String(tag));
  return builtIn ? refuse(`#<${tag}>`) : {};
}

function define(target: object, key: string, value: unknown, enumerable: boolean): void {
  Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
}

function fill(target: object, source: object, copies: Copies): void {
  if (source instanceof Map && target instanceof Map) {
    for (const [key, item] of [...source]) target.set(copy(key, copies), copy(item, copies));
  } else if (source instanceof Set && target instanceof Set) {
    for (const item of [...source]) target.add(copy(item, copies));
  } else if (source instanceof Error) {
    if (Object.hasOwn(source, "cause")) define(target, "cause", copy(source.cause, copies), false);
  } else {
    for (const key of Object.keys(source)) {
      const item = copy(Reflect.get(source, key), copies);
      if (key === "__proto__") define(target, key, item, true);
      else (target as Record<string, unknown>)[key] = item;
    }
  }
}

function copy(value: unknown, copies: Copies): unknown {
  if (typeof value === "function") refuse(`The function ${value.name || "(anonymous)"}`);
  if (typeof value === "symbol") refuse(String(value));
  if (typeof value !== "object" || value === null) return value;
  const known = copies.get(value);
  if (known) return known;
  const plain = Object.getPrototypeOf(value) === Object.prototype;
  const leaf = plain || Array.isArray(value) ? undefined : copyLeaf(value, copies);
  const target = leaf ?? (plain ? {} : emptyLike(value));
  copies.set(value, target);
  if (!leaf) fill(target, value, copies);
  return target;
}

export function structuredClone(value: unknown, options?: { transfer?: Iterable<unknown> } | null): unknown {
  const buffers = Array.from(options?.transfer ?? [], (item) =>
    item instanceof ArrayBuffer ? item : refuse("An item to transfer that is no ArrayBuffer"),
  );
  const result = copy(value, new Map());
  for (const buffer of buffers) buffer.transfer(0);
  return result;
}
