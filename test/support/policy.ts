import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { resolveConfig } from "../../src/config/resolve.ts";
import { createPolicy } from "../../src/policy/policy.ts";
import { tempDir } from "./runtime.ts";

export const ANY_TOOL = { name: "probe", needs: [] };

/** Makes links, given as `{ "where/it/lies": "target" }`. */
export function link(root, links) {
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(target, join(root, path));
  }
}

/** A policy for the workspace `ws` in a new folder. Names are looked up in `hosts`, never on a network. */
export async function policyFor(settings = {}, { files = {}, links = {}, hosts = {}, root = tempDir(files) } = {}) {
  link(root, links);
  mkdirSync(join(root, "ws"), { recursive: true });
  const config = await resolveConfig({
    ...settings,
    workspace: join(root, settings.workspace ?? "ws"),
    dataDir: join(root, settings.dataDir ?? "data"),
  });
  const lookups = [];
  const policy = createPolicy(config, async (host) => {
    lookups.push(host);
    return hosts[host] ?? Promise.reject(Object.assign(new Error("no such host"), { code: "ENOTFOUND" }));
  });
  const rules = ({ interactive = false, ...step } = {}) =>
    policy.rules({ ...policy.narrow(policy.root, step), interactive });
  return {
    root,
    workspace: config.workspace,
    config,
    policy,
    lookups,
    rules,
    access: (step) => rules(step).access(ANY_TOOL),
  };
}

/** "ok", or the error's code. */
export const outcome = (check) =>
  check.then(
    () => "ok",
    (error) => error.code ?? Promise.reject(error),
  );

/** The outcome of a check for each input, by input. */
export async function outcomes(inputs, check) {
  const found = {};
  for (const input of Object.keys(inputs)) found[input] = await outcome(check(input));
  return found;
}

export const DENIED = "permission_denied";
