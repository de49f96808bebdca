import type { Rules } from "../../policy/types.ts";
import type { Caller, Tool, ToolSource } from "../types.ts";
import type { Catalog } from "./catalog.ts";
import { GrantedCatalog } from "./granted.ts";
import { ToolSet } from "./tool-set.ts";

export interface Registry {
  /** Constant time while no source's list has changed. `extra` are a run's client tools: pass the same array each time. */
  catalog(rules: Rules, caller: Caller, extra?: readonly Tool[]): Catalog;
  /** Whether the name is taken, whoever may call it. */
  has(name: string): boolean;
  /** Waits a bounded time for tools that are still on their way (those that could be `name`, if given). */
  settle(name?: string): Promise<void> | undefined;
}

/** Throws a SetupError if two tools share a name, unless one is the user's own and replaces a built-in. */
export function createRegistry(sources: ToolSource[]): Registry {
  const changing = sources.filter((source) => source.settle);
  const gather = () => ToolSet.of(sources.flatMap((source) => source.tools()));
  let lists = changing.map((source) => source.tools());
  let all = gather();
  // By set, then rules, then caller. A set that was replaced takes its catalogs with it.
  const catalogs = new WeakMap<ToolSet, WeakMap<Rules, Map<string, Catalog>>>();

  function current(): ToolSet {
    if (changing.some((source, index) => source.tools() !== lists[index])) {
      lists = changing.map((source) => source.tools());
      all = gather();
    }
    return all;
  }

  const explainMissing = (name: string) => sources.map((source) => source.explainMissing?.(name)).find(Boolean);

  return {
    catalog(rules, caller, extra) {
      const set = extra?.length ? current().with(extra) : current();
      const byRules = kept(catalogs, set, () => new WeakMap<Rules, Map<string, Catalog>>());
      const byCaller = kept(byRules, rules, () => new Map<string, Catalog>());
      return kept(byCaller, caller.name, () => new GrantedCatalog(set, rules, caller, explainMissing));
    },
    has: (name) => name === "codemode" || current().get(name) !== undefined,
    settle(name) {
      if (name !== undefined && current().get(name)) return undefined;
      const waits = changing.flatMap((source) => source.settle?.(name) ?? []);
      return waits.length > 0 ? Promise.all(waits).then(() => {}) : undefined;
    },
  };
}

function kept<Key, Value>(
  cache: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  let value = cache.get(key);
  if (value === undefined) {
    value = make();
    cache.set(key, value);
  }
  return value;
}
