import type { Config } from "../../shared/config.ts";
import type { Log } from "../../shared/log.ts";
import type { Hook, HookChain, Hooks, ToolIdentity } from "../types.ts";
import { createChain } from "./chain.ts";
import { inProcessHook } from "./in-process.ts";

export async function createHooks(_config: Config, hooks: readonly Hook[], log: Log): Promise<Hooks> {
  const sources = hooks.map(inProcessHook);
  const chains = new WeakMap<ToolIdentity, HookChain | undefined>();
  return {
    chainFor(tool) {
      if (!chains.has(tool)) {
        const steps = sources.flatMap((source) => source(tool) ?? []);
        chains.set(tool, steps.length > 0 ? createChain(steps, log) : undefined);
      }
      return chains.get(tool);
    },
  };
}
