// Seeded and quick. With FUZZ_SECONDS set, the properties share that time, from a new seed.
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { parseRuleList } from "../../src/config/rule-list.ts";
import { Glob } from "../../src/policy/paths/glob.ts";
import { SetupError } from "../../src/shared/errors.ts";
import { ANY_TOOL, outcome, policyFor } from "../support/policy.ts";
import { tempDir } from "../support/runtime.ts";

const PROPERTIES = 4;
const fuzzMs = (Number(process.env.FUZZ_SECONDS ?? 0) * 1000) / PROPERTIES;

/** A case returns how many of its inputs were accepted, so that a check that refuses everything cannot pass. */
function property(name, numRuns, arbitrary, check) {
  test(name, { timeout: 60_000 + fuzzMs }, async () => {
    let accepted = 0;
    const holds = fc.asyncProperty(arbitrary, async (input) => {
      accepted += await check(input);
    });
    const end = Date.now() + fuzzMs;
    do await fc.assert(holds, { numRuns, ...(fuzzMs ? {} : { seed: 20261225 }) });
    while (Date.now() < end);
    expect(accepted).toBeGreaterThan(numRuns / 10);
  });
}

const pathOf = (names, maxLength) =>
  fc.array(fc.constantFrom(...names), { minLength: 1, maxLength }).map((parts) => parts.join("/"));
const scratch = tempDir();

// Climbing paths stay inside the scratch folder, even where the property does not hold.
const ROOT = join(scratch, "up/".repeat(12));
const route = pathOf(["..", "..", ".", "ws", "ok", "no", "d", "l1", "l2", "l3", "f", "f", "new"], 4);
const target = fc.oneof(
  route,
  route.map((path) => join(ROOT, "ws", path)),
);
const tree = fc.record({ "ws/l1": target, "ws/ok/l1": target, "ws/ok/l2": target, "ws/ok/d/l3": target, l2: target });

property(
  "no path, through any links, leaves its grant",
  30,
  fc.tuple(tree, fc.array(route, { minLength: 30, maxLength: 30 })),
  async ([links, paths]) => {
    rmSync(join(scratch, "up"), { recursive: true, force: true });
    for (const folder of ["", "ws", "ws/ok", "ws/ok/d", "ws/ok/no"]) {
      mkdirSync(join(ROOT, folder), { recursive: true });
      writeFileSync(join(ROOT, folder, "f"), folder);
    }
    const rules = { read: ["ok"], write: ["ok"] };
    const permissions = { allow: rules, deny: { read: ["ok/no"], write: ["ok/no"] } };
    const { access, workspace } = await policyFor({ permissions }, { root: ROOT, links });
    const granted = new RegExp(`^${workspace}/ok(?!/no(/|$))(/|$)`);
    let accepted = 0;
    for (const path of paths.map((rest) => `ok/${rest}`)) {
      // The kernel is the judge of where a path leads.
      const kernel = existsSync(`${workspace}/${path}`) ? realpathSync.native(`${workspace}/${path}`) : undefined;
      const read = await access()
        .read(path)
        .catch(() => undefined);
      if (read && kernel) expect(read.real).toBe(kernel);
      if (read) expect(read.real).toMatch(granted);
      if (read?.real.endsWith("/f") && kernel)
        expect(["ws/ok", "ws/ok/d", "written"]).toContain(readFileSync(kernel, "utf8"));
      const write = await access()
        .write(path)
        .catch(() => undefined);
      if (!write) continue;
      expect(write.real).toMatch(granted);
      accepted++;
      try {
        writeFileSync(write.real, "written");
      } catch {
        continue;
      }
      expect(realpathSync.native(write.real)).toMatch(granted);
    }
    expect(readdirSync(join(workspace, "ok/no"))).toEqual(["f"]);
    return accepted;
  },
);

const list = (entries) => fc.oneof(fc.boolean(), fc.subarray(entries));
const PATHS = ["/", ".", "a", "a/b", "*/b", "**/c", "../x", ".git/hooks"];
const ruleSet = (more = {}) =>
  fc.record(
    {
      read: list(PATHS),
      write: list(PATHS),
      net: list(["*", "a.test", "*.test", "localhost:80"]),
      run: list(["*", "sh", "ls"]),
      env: list(["*", "NODE_*", "PATH"]),
      ...more,
    },
    { requiredKeys: [] },
  );
const restrictions = ruleSet({ tool: fc.subarray(["probe", "o*"]) });
const permissions = fc.record(
  { allow: ruleSet({ commandNet: fc.boolean() }), ask: restrictions, deny: restrictions },
  { requiredKeys: [] },
);
const shared = tempDir({ "ws/a/b/c": "", "ws/c": "", "ws/.git/hooks/h": "", "x/c": "" });
const PROBES = ["a", "a/b/c", "c", "new", "../x/c", ".git/hooks/h"];

/** How far each act gets: 2 freely, 1 with an approval, 0 not at all. */
async function reach(rules, workspace) {
  const levels = {};
  const checks = {
    read: PROBES,
    write: PROBES,
    run: ["sh", "ls", "cat"],
    net: ["http://a.test", "http://b.test", "http://localhost"],
  };
  for (const [kind, inputs] of Object.entries(checks)) {
    for (const input of inputs) {
      const access = rules.access(ANY_TOOL);
      const passed = (await outcome(access[kind](input))) === "ok";
      levels[`${kind} ${input}`] = passed ? (access.asks.some((ask) => !/^(pass|call)/.test(ask)) ? 1 : 2) : 0;
    }
  }
  levels.tool = rules.blocks(ANY_TOOL) ? 0 : 2 - rules.access(ANY_TOOL).asks.length;
  const command = await rules
    .access(ANY_TOOL)
    .run("sh")
    .catch(() => undefined);
  levels.network = Number(command?.network ?? false);
  for (const name of Object.keys(command?.env ?? {})) levels[`env ${name}`] = 1;
  const mounts = command && !JSON.stringify(rules.grants.layers).includes('"/"') ? await command.mounts() : [];
  for (const path of mounts.length > 0 ? PROBES : []) {
    const mount = mounts.findLast((candidate) => `${join(workspace, path)}/`.startsWith(`${candidate.path}/`));
    levels[`mount ${path}`] = ["read", "write"].indexOf(mount?.mode) + 1;
    // A command changes only what a file tool could change unasked.
    if (mount?.mode === "write" && !["a", "new"].includes(path)) expect(levels[`write ${path}`], path).toBe(2);
  }
  return levels;
}

property(
  "a narrowed profile never allows more than its parent",
  60,
  fc.tuple(permissions, permissions, fc.boolean()),
  async ([parent, child, interactive]) => {
    const hosts = { "a.test": ["93.184.216.34"], "b.test": ["93.184.216.35"] };
    const { rules, workspace } = await policyFor(
      { permissions: parent, profiles: { p: { permissions: child } } },
      { root: shared, hosts },
    );
    const wide = await reach(rules({ interactive }), workspace);
    const narrow = await reach(rules({ interactive, profile: "p" }), workspace);
    expect(Object.keys(narrow).filter((act) => narrow[act] > (wide[act] ?? 0))).toEqual([]);
    return Object.values(narrow).filter(Boolean).length;
  },
);

const pieces = [
  "a",
  "b.c",
  "*",
  "**",
  "?",
  "/",
  ",",
  ".",
  "..",
  "{",
  "}",
  "[",
  "]",
  "!",
  "-",
  ":",
  "80",
  "::1",
  " ",
  "\\",
  "\0",
  "é",
  "😀",
  "@",
  "%",
  "(",
  ")",
];
const listText = fc
  .array(fc.oneof({ arbitrary: fc.constantFrom(...pieces), weight: 9 }, { arbitrary: fc.string(), weight: 1 }), {
    maxLength: 8,
  })
  .map((parts) => parts.join(""));
const kinds = fc.constantFrom("read", "write", "net", "run", "env", "tool");

property(
  "any permission list is refused with a message, or works; denying it takes back all that it grants",
  250,
  fc.tuple(kinds, listText, listText),
  async ([kind, text, probe]) => {
    let entries;
    try {
      entries = parseRuleList(kind, text);
    } catch (error) {
      expect(error).toBeInstanceOf(SetupError);
      return 0;
    }
    const allow = kind === "tool" ? {} : { read: false, [kind]: entries };
    const { access } = await policyFor({ permissions: { allow, deny: { [kind]: entries } } }, { root: shared });
    if (kind === "env" || kind === "tool") return 1;
    for (const input of [probe, ...entries]) {
      const result = await outcome(access()[kind](kind === "net" ? `http://${input}` : input));
      // The workspace's default grant is not one of the list's.
      const byDefault =
        kind === "read" && (await outcome((await policyFor({}, { root: shared })).access().read(input))) === "ok";
      if (!byDefault) expect(["permission_denied", "invalid_arguments"]).toContain(result);
    }
    return 1;
  },
);

const globs = pathOf(["a", "b", "*", "**", "a*", "*b", "?", "[ab]", "[!a]*", "*a*b", ".*"], 4).map(
  (glob) => `${glob}/f`,
);

property(
  "globs agree with picomatch",
  1000,
  fc.tuple(globs, pathOf(["a", "b", "ab", "ba", "aab", ".a"], 3)),
  ([pattern, folder]) => {
    const glob = new Glob(pattern.split("/"));
    const matched = glob.matched(glob.follow(`${folder}/f`));
    expect(matched).toBe(picomatch(pattern, { dot: true, posix: true })(`${folder}/f`));
    return Number(matched) * 2;
  },
);
