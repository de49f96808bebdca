const { getPrototypeOf, keys, prototype: plainPrototype } = Object;
const { isArray } = Array;
const { isView } = ArrayBuffer;
const { isFinite: isFiniteNumber } = Number;
const { stringify } = JSON;

/** Past this depth a value may hold a cycle, which only the slower way notices. */
const PLAIN_DEPTH = 64;
const MAX_DEPTH = 500;
const MAX_BYTES_SHOWN = 100;

type Fields = Record<PropertyKey, unknown>;

/** Whether JSON shows all of a value. */
function isPlain(value: unknown, depth: number): boolean {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return true;
  if (typeof value === "number") return isFiniteNumber(value);
  if (typeof value !== "object" || depth === PLAIN_DEPTH) return false;
  if (isArray(value)) {
    for (let index = 0; index < value.length; index++) if (!isPlain(value[index], depth + 1)) return false;
    return true;
  }
  if (getPrototypeOf(value) !== plainPrototype || Symbol.toStringTag in value) return false;
  for (const key in value) if (!isPlain((value as Fields)[key], depth + 1)) return false;
  return true;
}

function kindOf(value: object): string {
  const tag = (value as Fields)[Symbol.toStringTag];
  return typeof tag === "string" ? tag : value.constructor?.name || "Object";
}

/** Writes JSON, and for what JSON lacks, something that reads like it. */
class Writer {
  readonly #ancestors = new Set<object>();
  readonly #onPromise: () => void;

  constructor(onPromise: () => void) {
    this.#onPromise = onPromise;
  }

  write(value: unknown): string {
    if (typeof value === "string") return stringify(value);
    if (typeof value === "bigint") return `${value}n`;
    if (typeof value === "function") return value.name ? `[Function ${value.name}]` : "[Function]";
    if (typeof value !== "object" || value === null) return String(value);
    if (this.#ancestors.has(value)) return "[Circular]";
    if (this.#ancestors.size === MAX_DEPTH) return "[…]";
    this.#ancestors.add(value);
    try {
      return this.#object(value);
    } catch (thrown) {
      return `[Unreadable${thrown instanceof Error ? `: ${thrown.message}` : ""}]`;
    } finally {
      this.#ancestors.delete(value);
    }
  }

  #object(value: object): string {
    if (isArray(value)) return this.#list(value);
    if (value instanceof Promise) {
      this.#onPromise();
      return "[Promise]";
    }
    if (value instanceof Error) return this.#error(value);
    if (value instanceof Map) return `Map(${value.size}) ${this.#pairs(value)}`;
    if (value instanceof Set) return `Set(${value.size}) ${this.#list(value)}`;
    if (value instanceof RegExp) return String(value);
    if (value instanceof Date && Number.isNaN(value.getTime())) return "Invalid Date";
    if (value instanceof ArrayBuffer || value instanceof DataView) return `${kindOf(value)}(${value.byteLength})`;
    if (isView(value)) return this.#numbers(value as Uint8Array);
    if (value instanceof Number || value instanceof String || value instanceof Boolean)
      return this.write(value.valueOf());
    if ("toJSON" in value && typeof value.toJSON === "function") return this.write(value.toJSON());
    const names = keys(value);
    if (names.length > 0) return this.#fields(value, names);
    const kind = kindOf(value);
    if (kind === "Object") return "{}";
    if (kind === "URLSearchParams") return `${kind} ${this.#pairs(value as Iterable<[string, string]>)}`;
    // Reading an iterator would use it up.
    return "next" in value ? `[${kind}: spread it, [...x], to see its items]` : `[${kind}]`;
  }

  #list(items: Iterable<unknown>): string {
    return `[${Array.from(items, (item) => this.write(item)).join(",")}]`;
  }

  #pairs(entries: Iterable<[unknown, unknown]>): string {
    return `{${Array.from(entries, ([key, item]) => `${this.write(key)}=>${this.write(item)}`).join(",")}}`;
  }

  #numbers(array: Uint8Array): string {
    const more = array.length > MAX_BYTES_SHOWN ? `,… ${array.length - MAX_BYTES_SHOWN} more` : "";
    return `${kindOf(array)}(${array.length}) [${array.subarray(0, MAX_BYTES_SHOWN).join(",")}${more}]`;
  }

  #fields(value: object, names: string[]): string {
    return `{${names.map((name) => `${stringify(name)}:${this.#field(value, name)}`).join(",")}}`;
  }

  #field(value: object, name: string): string {
    try {
      return this.write((value as Fields)[name]);
    } catch {
      return "[Getter that throws]";
    }
  }

  #error(error: Error): string {
    const name = error.name === "Error" ? kindOf(error) : error.name;
    const hidden = ["cause", "errors"].filter((key) => key in error);
    const names = [...new Set([...keys(error), ...hidden])].filter((key) => !/^(?:name|message|stack)$/.test(key));
    const head = error.message ? `${name}: ${error.message}` : name;
    return names.length > 0 ? `${head} ${this.#fields(error, names)}` : head;
  }
}

/** Like `formatValue`, but a string is quoted, as it would be inside data. */
export function formatQuoted(value: unknown, onPromise: () => void): string {
  try {
    if (isPlain(value, 0)) return stringify(value);
  } catch {
    // A getter threw; the writer shows which.
  }
  return new Writer(onPromise).write(value);
}

/** A value as it is printed. `onPromise` hears of each promise in it, the sign of a missing `await`. */
export function formatValue(value: unknown, onPromise: () => void): string {
  if (typeof value === "string") return value;
  if (typeof value === "object" && getPrototypeOf(value ?? plainPrototype)?.[Symbol.toStringTag] === "URL")
    return `${value}`;
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
  return formatQuoted(value, onPromise);
}
