import type { Config } from "../../shared/config.ts";
import type { Log } from "../../shared/log.ts";
import type { Hook, HookChain, Hooks, ToolIdentity } from "../types.ts";
import { createChain } from "./chain.ts";
import { inProcessHook } from "./in-process.ts";

/** The library's hooks run first, so that the operator's commands and URLs see the arguments as they end up. */
export async function createHooks(config: Config, hooks: readonly Hook[], log: Log): Promise<Hooks> {
  const sources = hooks.map(inProcessHook);
  if (config.claudeHooks.length > 0 || Object.keys(config.hooks).length > 0) {
    const { externalHooks } = await import("./external/sources.ts");
    sources.push(...(await externalHooks(config, log)));
  }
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
