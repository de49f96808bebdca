// Nothing here opens a connection or starts a program: the checks are asked, with names looked up in a table.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { needsToken } from "../../src/policy/summary.ts";
import { ANY_TOOL, DENIED, outcome, outcomes, policyFor } from "../support/policy.ts";
import { tempDir } from "../support/runtime.ts";

afterEach(() => vi.unstubAllEnvs());

describe("hosts", () => {
  const PUBLIC = "93.184.216.34";
  const hosts = {
    "a.test": [PUBLIC],
    "a.test.": [PUBLIC],
    "x.a.test": [PUBLIC],
    "xn--bcher-kva.test": [PUBLIC],
    "b.test": ["93.184.216.35"],
    "inner.a.test": ["10.0.0.5"],
    "mixed.test": [PUBLIC, "::ffff:10.0.0.5"],
    "self.test": ["127.0.0.9"],
  };
  async function expectHosts(permissions, expected) {
    const made = await policyFor({ permissions }, { hosts });
    expect(await outcomes(expected, (host) => made.access().net(`http://${host}/`))).toEqual(expected);
    return made;
  }

  test("the bare flag grants public addresses only, however an address is spelled", async () => {
    const privately = [
      "localhost",
      "a.localhost.",
      "127.1",
      "2130706433",
      "0x7f.0.0.1",
      "0.0.0.0",
      "10.1.2.3",
      "172.16.0.1",
      "192.168.0.1",
      "100.64.0.1",
      "169.254.0.7",
      "224.0.0.1",
      "[::]",
      "[::1]",
      "[fd00::1]",
      "[fe80::1]",
      "[::ffff:127.0.0.1]",
      "[::7f00:1]",
      "[64:ff9b::a00:1]",
      "[64:ff9b:1::808:808]",
      "[2002:7f00:1::]",
      "inner.a.test",
      "mixed.test",
    ];
    const { access } = await expectHosts(
      { allow: { net: true } },
      {
        ...Object.fromEntries(privately.map((host) => [host, DENIED])),
        "a.test": "ok",
        [PUBLIC]: "ok",
        "[2606:2800:220:1::1]": "ok",
        "[64:ff9b::5db8:d822]": "ok",
        "absent.test": "unavailable",
      },
    );
    expect((await access().net("https://a.test/x")).addresses).toEqual([{ address: PUBLIC, family: 4 }]);
    await expect(access().net("http://localhost:3000")).rejects.toThrow("--allow-net=localhost:3000");
    expect((await access().net("http://absent.test", { proxied: true })).addresses).toEqual([]);
    for (const url of ["file:///a", "ftp://a.test", "a.test"])
      expect(await outcome(access().net(url))).toBe("invalid_arguments");
  });

  test("host, host:port and *.host; a private address must be named in full", async () => {
    await expectHosts(
      { allow: { net: ["*.A.test", "Bücher.test:80", "localhost:3000", "::1", "mixed.test"] } },
      {
        "x.a.test": "ok",
        "a.test": DENIED,
        "xa.test": DENIED,
        "inner.a.test": DENIED,
        "bücher.test": "ok",
        "bücher.test:81": DENIED,
        "localhost:3000": "ok",
        "localhost:3001": DENIED,
        "[0:0::1]:9": "ok",
        "mixed.test": "ok",
        "x.a.test@b.test": DENIED,
      },
    );
    await expectHosts({ allow: { net: ["*.a.test", "10.0.0.5"] } }, { "inner.a.test": "ok" });
  });

  test("a denial holds by name and by resolved address", async () => {
    await expectHosts(
      { allow: { net: true }, deny: { net: ["a.test", "93.184.216.35"] } },
      {
        "A.test.": DENIED,
        "x.a.test": "ok",
        "b.test": DENIED,
        "[::ffff:93.184.216.35]": DENIED,
      },
    );
  });

  test("a host that no rule could allow is never looked up", async () => {
    const permissions = { allow: { net: ["*.a.test"] }, ask: { net: ["b.test"] }, deny: { net: ["x.a.test"] } };
    const { lookups } = await expectHosts(permissions, { "c.test": DENIED, "b.test": DENIED, "x.a.test": DENIED });
    expect(lookups).toEqual([]);
  });

  test("the service's own port is out of reach on every local address", async () => {
    const local = ["localhost", "127.0.0.2", "[::1]", "0.0.0.0", "[::ffff:127.0.0.1]", "self.test"];
    const { policy, access } = await policyFor({ permissions: { allow: { net: [...local, "a.test"] } } }, { hosts });
    const release = policy.reservePort(8787);
    for (const host of local) await expect(access().net(`http://${host}:8787`)).rejects.toThrow("service's own");
    expect(await outcome(access().net("http://a.test:8787"))).toBe("ok");
    release();
    expect(await outcome(access().net("http://localhost:8787"))).toBe("ok");
  });
});

describe("programs", () => {
  async function withPrograms(permissions) {
    const files = {
      "bin/tool": "",
      "bin/other": "",
      "ws/tool": "",
      "ws/bin/tool": "",
      "ws/bin/planted": "",
      "ws/build.sh": "",
    };
    const root = tempDir(files);
    for (const file of Object.keys(files)) chmodSync(join(root, file), 0o755);
    vi.stubEnv("PATH", `.:${root}/ws/bin:${root}/bin`);
    return policyFor({ permissions }, { root, links: { "ws/alias": "../bin/tool", "ws/sub/tool": "../../bin/other" } });
  }

  test("a listed program cannot be stood in for by a namesake", async () => {
    const { access, root, rules } = await withPrograms({
      allow: { write: true, run: ["tool", "planted", "./build.sh"] },
    });
    const expected = {
      tool: "ok",
      [`${root}/bin/tool`]: "ok",
      "./tool": DENIED,
      "bin/tool": DENIED,
      "sub/tool": DENIED,
      other: DENIED,
      planted: "not_found",
      "./build.sh": "ok",
      "build.sh": DENIED,
      bash: DENIED,
    };
    expect(await outcomes(expected, (program) => access().run(program))).toEqual(expected);
    expect((await access().run("tool")).program).toBe(`${root}/bin/tool`);
    expect(await outcome(access().run("./build.sh", { cwd: "bin" }))).toBe(DENIED);
    expect(await outcome(access().run("tool", { cwd: ".." }))).toBe(DENIED);
    await expect(access().run("other")).rejects.toThrow("--allow-run=other");
    expect([rules().mayRun("tool"), rules().mayRun("bash")]).toEqual([true, false]);
  });

  test("a denied program is denied by its path and through a link", async () => {
    const { access, root } = await withPrograms({ allow: { write: true, run: true }, deny: { run: ["tool"] } });
    const expected = { tool: DENIED, [`${root}/bin/tool`]: DENIED, "./alias": DENIED, other: "ok", bash: "ok" };
    expect(await outcomes(expected, (program) => access().run(program))).toEqual(expected);
  });

  test("commands inherit a harmless few variables, and those that are named", async () => {
    for (const name of ["APP_A", "APP_B", "ASKED", "OTHER", "TZ"]) vi.stubEnv(name, "UTC");
    const permissions = {
      allow: { run: true, env: ["APP_*"] },
      ask: { env: ["ASKED"] },
      deny: { env: ["APP_B", "TZ"] },
    };
    const { access } = await policyFor({ permissions });
    const names = async (checks) =>
      Object.keys((await checks.run("sh")).env)
        .filter((name) => /^(APP_|ASKED|OTHER|TZ|PATH)/.test(name))
        .sort();
    expect(await names(access())).toEqual(["APP_A", "PATH"]);
    const asking = access({ interactive: true });
    expect(await names(asking)).toEqual(["APP_A", "ASKED", "PATH"]);
    expect(asking.asks).toEqual(["pass ASKED to the command"]);
  });

  test("the service's keys and tokens are never inherited, under any name", async () => {
    const secrets = [
      "ANTHROPIC_API_KEY",
      "OPENAI_API_KEY",
      "CODEMODE_TOKEN",
      "CI_TOKEN",
      "MODEL_KEY",
      "SEARCH_KEY",
      "PGPASSWORD",
    ];
    for (const name of secrets) vi.stubEnv(name, `made-up-secret-${name}`);
    const database = "postgres://app:made-up-secret@localhost/app";
    vi.stubEnv("A_COPY", "Bearer made-up-secret-CI_TOKEN");
    vi.stubEnv("DATABASE_URL", database);
    vi.stubEnv("ORDINARY", "kept");
    const { access } = await policyFor({
      database,
      permissions: { allow: { run: true, env: ["*", ...secrets] } },
      tokens: [{ name: "ci", env: "CI_TOKEN" }],
      models: { main: { provider: "openai", name: "m", apiKeyEnv: "MODEL_KEY" } },
      search: { provider: "brave", apiKeyEnv: "SEARCH_KEY" },
    });
    const { env } = await access().run("sh");
    expect(Object.keys(env).filter((name) => env[name].includes("made-up-secret"))).toEqual([]);
    expect(env.ORDINARY).toBe("kept");
  });

  test("a command has a network only when granted one, and a profile that limits hosts takes it away", async () => {
    const profiles = {
      plain: { permissions: { allow: { write: false } } },
      limited: { permissions: { allow: { net: ["a.test"] } } },
      claims: { permissions: { allow: { net: false, commandNet: true } } },
    };
    const networks = async (commandNet) => {
      const { access } = await policyFor({ profiles, permissions: { allow: { run: true, net: true, commandNet } } });
      return Promise.all(
        [undefined, ...Object.keys(profiles)].map(async (profile) => (await access({ profile }).run("sh")).network),
      );
    };
    expect(await networks(undefined)).toEqual([false, false, false, false]);
    expect(await networks(true)).toEqual([true, true, false, true]);
  });
});

describe("tools and profiles", () => {
  const write = { name: "write", pair: "write_file", needs: ["write"] };
  const writeFile = { name: "write_file", pair: "write", needs: ["write"] };
  const mcp = { name: "mcp__a-b__x", aliases: ["mcp__a_b__x"], needs: [] };

  test("a tool rule covers a pair and every spelling; a tool list grants exactly what it names", async () => {
    const permissions = { allow: { write: true }, deny: { tool: ["write"] }, ask: { tool: ["mcp__a_b__*"] } };
    const { rules } = await policyFor({ permissions });
    expect(rules().blocks(writeFile).message).toContain("--deny-tool=write");
    expect(rules().blocks(mcp).message).toContain("--ask-tool=mcp__a_b__*");
    expect(rules({ interactive: true }).blocks(mcp)).toBeUndefined();
    expect(rules({ interactive: true }).access(mcp).asks).toEqual(["call mcp__a-b__x"]);
    expect([write, writeFile, mcp].map(rules({ tools: ["write", "mcp__a_b__x"] }).lists)).toEqual([true, false, true]);
  });

  test("a tool whose kind has no grant is blocked, with the flag or the profile to blame", async () => {
    expect((await policyFor()).rules().blocks(write).message).toContain("--allow-write");
    const profiles = { reviewer: { permissions: { allow: { write: false } } } };
    const { rules } = await policyFor({ permissions: { allow: { write: ["src"] } }, profiles });
    expect(rules().blocks(write)).toBeUndefined();
    expect(rules({ profile: "reviewer" }).blocks(write).message).toContain('profile "reviewer"');
  });

  test("a profile lowers limits and never raises them, and an unknown one is refused", async () => {
    const { policy } = await policyFor({ limits: { calls: 10 }, profiles: { p: { limits: { calls: 99, cpuMs: 5 } } } });
    const narrowed = policy.narrow(policy.root, { profile: "p" });
    expect(narrowed.limits).toMatchObject({ calls: 10, cpuMs: 5 });
    expect(policy.narrow(narrowed, { profile: "p" })).toBe(narrowed);
    expect(policy.rules(structuredClone(narrowed))).toBe(policy.rules(narrowed));
    for (const profile of ["absent", "constructor"])
      expect(() => policy.narrow(policy.root, { profile })).toThrow("profiles are: p");
  });

  test("a resumed run gets only what both its old grants and today's allow", async () => {
    const then = await policyFor({ permissions: { allow: { write: ["a", "b"] } } });
    const { policy } = await policyFor(
      { permissions: { allow: { write: ["b", "c"], run: true } } },
      { root: then.root },
    );
    const access = policy
      .rules(policy.intersect(policy.root, JSON.parse(JSON.stringify(then.policy.root))))
      .access(ANY_TOOL);
    const expected = { a: DENIED, b: "ok", c: DENIED };
    expect(await outcomes(expected, (path) => access.write(path))).toEqual(expected);
    expect(await outcome(access.run("sh"))).toBe(DENIED);
  });

  test.each([
    [{ allow: { run: true }, ask: { write: true } }, {}, false, true],
    [{ allow: { run: true }, ask: { write: true } }, {}, true, false],
    [{ allow: { commandNet: true }, ask: { run: true } }, {}, true, true],
    [{ allow: { run: ["git"], commandNet: true } }, { p: {} }, true, true],
    [{ allow: { run: true, commandNet: true } }, {}, false, false],
    [{ ask: { write: true } }, { p: {} }, false, false],
  ])(
    "a token is needed where a command could get around a rule: %j %j confined %j",
    async (permissions, profiles, confined, needed) => {
      const { config } = await policyFor({ permissions, profiles });
      expect(needsToken(config, confined)).toEqual(needed ? expect.stringContaining("CODEMODE_TOKEN") : undefined);
    },
  );
});
