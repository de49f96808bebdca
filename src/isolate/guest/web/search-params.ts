import { type Pair, parseForm, serializeForm } from "./form.ts";
import { tag, wellFormed } from "./idl.ts";

function isIterable(value: unknown): value is Iterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.iterator in value;
}

function pairsOf(init: unknown): Pair[] {
  if (typeof init !== "object" || init === null) return parseForm(wellFormed(init));
  const entries: Iterable<unknown> = isIterable(init) ? init : Object.entries(init);
  return Array.from(entries, (entry) => {
    const pair = isIterable(entry) ? [...entry] : [];
    if (pair.length !== 2) throw new TypeError("Each query pair must be an iterable [name, value] tuple");
    return [wellFormed(pair[0]), wellFormed(pair[1])];
  });
}

/** Makes `params` show a URL's query, and tell the URL when they change. */
export let follow: (params: URLSearchParams, query: string, onChange: () => void) => void;

export class URLSearchParams {
  #pairs: Pair[];
  #onChange: (() => void) | undefined;

  static {
    follow = (params, query, onChange) => {
      params.#pairs = parseForm(query);
      params.#onChange = onChange;
    };
  }

  constructor(init: unknown = "") {
    this.#pairs = pairsOf(init);
  }

  get size(): number {
    return this.#pairs.length;
  }

  append(name: unknown, value: unknown): void {
    this.#pairs.push([wellFormed(name), wellFormed(value)]);
    this.#onChange?.();
  }

  delete(name: unknown, value?: unknown): void {
    const matches = matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#onChange?.();
  }

  get(name: unknown): string | null {
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }

  getAll(name: unknown): string[] {
    return this.#pairs.filter(matcher(name)).map(([, value]) => value);
  }

  has(name: unknown, value?: unknown): boolean {
    return this.#pairs.some(matcher(name, value));
  }

  set(name: unknown, value: unknown): void {
    const matches = matcher(name);
    const first = this.#pairs.findIndex(matches);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#pairs.splice(first < 0 ? this.#pairs.length : first, 0, [wellFormed(name), wellFormed(value)]);
    this.#onChange?.();
  }

  sort(): void {
    this.#pairs.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
    this.#onChange?.();
  }

  forEach(callback: (value: string, name: string, params: this) => void, thisArg?: unknown): void {
    for (const [name, value] of this) callback.call(thisArg, value, name, this);
  }

  *entries(): Generator<Pair> {
    // By index, since the list may be replaced while it is read.
    for (let index = 0, pair = this.#pairs[0]; pair; pair = this.#pairs[++index]) yield [...pair];
  }

  *keys(): Generator<string> {
    for (const [name] of this) yield name;
  }

  *values(): Generator<string> {
    for (const [, value] of this) yield value;
  }

  [Symbol.iterator](): Generator<Pair> {
    return this.entries();
  }

  toString(): string {
    return serializeForm(this.#pairs);
  }
}
tag(URLSearchParams, "URLSearchParams");

function matcher(name: unknown, value?: unknown): (pair: Pair) => boolean {
  const wantedName = wellFormed(name);
  const wantedValue = value === undefined ? undefined : wellFormed(value);
  return (pair) => pair[0] === wantedName && (wantedValue === undefined || pair[1] === wantedValue);
}
