import { isObject } from "../../shared/json.ts";

/** What a `$ref` points at. Undefined unless it is a JSON pointer into `root`: nothing is ever fetched. */
export function followRef(root: unknown, ref: string): unknown {
  if (ref !== "#" && !ref.startsWith("#/")) return undefined;
  let target = root;
  for (const segment of ref.split("/").slice(1)) {
    const key = percentDecoded(segment).replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof target !== "object" || target === null || !Object.hasOwn(target, key)) return undefined;
    target = Reflect.get(target, key);
  }
  return isObject(target) || typeof target === "boolean" ? target : undefined;
}

function percentDecoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export interface Alias {
  readonly name: string;
  readonly schema: unknown;
  uses: number;
  /** The aliases that it names with no object or array in between. */
  readonly leansOn: Set<Alias>;
}

const MOST_ALIASES = 200;

/** Names for the targets of references, which is what keeps recursive and much-shared schemas finite. */
export class Aliases {
  readonly #prefix: string;
  readonly #bySchema = new Map<unknown, Alias>();
  readonly #names = new Set<string>();

  constructor(prefix: string) {
    this.#prefix = prefix;
  }

  /** Includes those added while iterating. */
  all(): Iterable<Alias> {
    return this.#bySchema.values();
  }

  /**
   * Undefined past the limit, and where the use would close a loop such as `type A = A | string`, which TypeScript
   * refuses. `within` is the alias being written, if no object or array lies between it and this use.
   */
  use(schema: unknown, hint: string, within: Alias | undefined): Alias | undefined {
    const alias = this.#bySchema.get(schema) ?? this.#add(schema, hint);
    if (!alias) return undefined;
    alias.uses++;
    if (within && !within.leansOn.has(alias) && reaches(alias, within)) return undefined;
    within?.leansOn.add(alias);
    return alias;
  }

  #add(schema: unknown, hint: string): Alias | undefined {
    if (this.#bySchema.size >= MOST_ALIASES) return undefined;
    const stem = `${this.#prefix}${hint.slice(-40).replace(/[^A-Za-z0-9]/g, "")}`;
    let name = stem;
    for (let count = 2; this.#names.has(name); count++) name = `${stem}${count}`;
    const alias = { name, schema, uses: 0, leansOn: new Set<Alias>() };
    this.#names.add(name);
    this.#bySchema.set(schema, alias);
    return alias;
  }
}

function reaches(from: Alias, to: Alias): boolean {
  const seen = new Set([from]);
  for (const alias of seen) for (const next of alias.leansOn) seen.add(next);
  return seen.has(to);
}
