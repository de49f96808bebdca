// The other globals of a program. Check programs with `"lib": ["es2024"]` and `"types": []`: there is no DOM and no Node.

/** What a failed call rejects with. */
interface ToolCallError extends Error {
  code: string;
  tool: string;
}

interface ToolSummary {
  name: string;
  description: string;
}

/** The granted tools. */
declare const ALL_TOOLS: readonly ToolSummary[];
/** The granted tools that match some words, best first. Ten by default. */
declare function searchTools(query: string, limit?: number): ToolSummary[];
/** The TypeScript declaration of a tool. */
declare function describeTool(name: string): string;

/** Keeps a JSON value in the session, if the program completes. `undefined` deletes. */
declare function store(key: string, value: unknown): void;
/** A copy of a stored value. */
declare function load<Value = unknown>(key: string): Value | undefined;

/** Prints a line. */
declare function text(value: unknown): void;
/** Prints a line. */
declare function print(...values: unknown[]): void;
/** Attaches an image result of a tool, or a `data:` URL. */
declare function image(source: string | { type?: string; mimeType: string; data: string }): void;
/** Ends the program now, successfully. */
declare function exit(): never;

interface Console {
  log(...values: unknown[]): void;
  info(...values: unknown[]): void;
  warn(...values: unknown[]): void;
  error(...values: unknown[]): void;
  debug(...values: unknown[]): void;
  table(rows: unknown, columns?: string[]): void;
}
declare var console: Console;

declare function setTimeout<Args extends unknown[]>(run: (...args: Args) => void, ms?: number, ...args: Args): number;
declare function setInterval<Args extends unknown[]>(run: (...args: Args) => void, ms?: number, ...args: Args): number;
declare function clearTimeout(id: number | undefined): void;
declare function clearInterval(id: number | undefined): void;
declare function queueMicrotask(run: () => void): void;
declare function structuredClone<Value>(value: Value): Value;
declare function atob(base64: string): string;
declare function btoa(binary: string): string;

interface Crypto {
  randomUUID(): `${string}-${string}-${string}-${string}-${string}`;
}
declare var crypto: Crypto;

interface Performance {
  now(): number;
}
declare var performance: Performance;

declare class TextEncoder {
  encode(text?: string): Uint8Array;
}

declare class TextDecoder {
  constructor(encoding?: string, options?: { fatal?: boolean; ignoreBOM?: boolean });
  decode(bytes?: ArrayBuffer | ArrayBufferView, options?: { stream?: boolean }): string;
}

declare class URL {
  constructor(url: string | URL, base?: string | URL);
  static canParse(url: string | URL, base?: string | URL): boolean;
  href: string;
  readonly origin: string;
  protocol: string;
  username: string;
  password: string;
  host: string;
  hostname: string;
  port: string;
  pathname: string;
  search: string;
  readonly searchParams: URLSearchParams;
  hash: string;
  toJSON(): string;
}

declare class URLSearchParams {
  constructor(init?: string | Record<string, string> | Iterable<readonly string[]>);
  readonly size: number;
  get(name: string): string | null;
  getAll(name: string): string[];
  has(name: string, value?: string): boolean;
  set(name: string, value: string): void;
  append(name: string, value: string): void;
  delete(name: string, value?: string): void;
  sort(): void;
  forEach(visit: (value: string, name: string) => void): void;
  keys(): IterableIterator<string>;
  values(): IterableIterator<string>;
  entries(): IterableIterator<[string, string]>;
  [Symbol.iterator](): IterableIterator<[string, string]>;
}
