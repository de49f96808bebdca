import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { DENIED, outcome, outcomes, policyFor } from "../support/policy.ts";
import { tempDir } from "../support/runtime.ts";

async function expectPaths(kind, access, expected, options?) {
  expect(await outcomes(expected, (path) => access()[kind](path, options))).toEqual(expected);
}

describe("grants", () => {
  test("out of the box the workspace can be read, and nothing more", async () => {
    const { access, root } = await policyFor({}, { files: { "ws/a": "", "ws2/a": "" } });
    await expectPaths("read", access, {
      a: "ok",
      ".": "ok",
      absent: "ok",
      "../ws2/a": DENIED,
      "..": DENIED,
      "..cache/a..b": "ok",
    });
    await expect(access().write("a")).rejects.toThrow("--allow-write=a");
    await expect(access().read("../ws2/a")).rejects.toThrow(`--allow-read=${root}/ws2/a`);
  });

  test("a read list adds to the workspace, unless it picks out parts of it", async () => {
    const wider = await policyFor({ permissions: { allow: { read: ["../docs"] } } });
    await expectPaths("read", wider.access, { a: "ok", "../docs/a": "ok", "../other": DENIED });
    const narrower = await policyFor({ permissions: { allow: { read: ["src", "../docs"] } } });
    await expectPaths("read", narrower.access, { a: DENIED, "src/a": "ok", src2: DENIED, "../docs/a": "ok" });
    const none = await policyFor({ permissions: { allow: { read: false } } });
    await expectPaths("read", none.access, { a: DENIED });
  });

  test("globs take in what they match and all below it", async () => {
    const write = ["*.md", "src/**/*.{js,ts}", "app/[id]", "out/v?", "{x,y/z}"];
    const { access } = await policyFor({ permissions: { allow: { write } } });
    await expectPaths("write", access, {
      "a.md": "ok",
      ".hidden.md": "ok",
      "sub/a.md": DENIED,
      "src/a.ts": "ok",
      "src/.a/b/c.js": "ok",
      "src/a.css": DENIED,
      "app/[id]/page": "ok",
      "app/x/page": DENIED,
      "out/v😀/f": "ok",
      "out/v10": DENIED,
      "y/z/a": "ok",
      "y/a": DENIED,
    });
  });

  test("a denied glob with no slash holds at any depth", async () => {
    const { access } = await policyFor({ permissions: { deny: { read: ["*.pem"] } } });
    await expectPaths("read", access, { "a.pem": DENIED, "x/y/a.pem": DENIED, "a\nb.pem": DENIED, "a.pem.txt": "ok" });
  });

  test("a path made to trip a backtracking matcher is answered", async () => {
    const deny = { read: ["**/*a*a*a*a*a*a*a*a*b", "**/a/**/a/**/a/**/a/**/a/**/b"] };
    const { access } = await policyFor({ permissions: { deny } });
    await expectPaths("read", access, { ["a".repeat(4000)]: "ok", ["a/".repeat(1500)]: "ok" });
  });

  test("text that is no path is refused", async () => {
    const { access } = await policyFor();
    await expectPaths("read", access, { "a\0b": "invalid_arguments", ["a/".repeat(3000)]: "invalid_arguments" });
  });

  test("deny beats ask, ask beats allow, and ask means deny with nobody there", async () => {
    const permissions = { allow: { write: true }, ask: { write: ["docs", "../notes"] }, deny: { write: ["docs/old"] } };
    const { access, root } = await policyFor({ permissions });
    await expectPaths("write", access, { a: "ok", "docs/a": DENIED, "../notes/a": DENIED });
    await expect(access().write("docs/a")).rejects.toThrow("--ask-write=docs");
    const asking = access({ interactive: true });
    for (const path of ["a", "docs/a", "./docs/a", "../notes/a"]) await asking.write(path);
    expect(asking.asks).toEqual(["write to docs/a", `write to ${root}/notes/a`]);
    await expect(asking.write("docs/old/a")).rejects.toThrow("--deny-write=docs/old");
    asking.seal();
    await expectPaths("write", () => asking, { "docs/a": "ok", "docs/b": DENIED });
    expect(asking.decisions.map(({ decision }) => decision)).toEqual(["allow", "ask", "deny"]);
  });

  test("a walk shows what needs an approval only where that was asked for", async () => {
    const { access, workspace } = await policyFor({
      permissions: { ask: { read: ["private"] }, deny: { read: ["private/key"] } },
    });
    const seen = async (root) => {
      const walk = access({ interactive: true });
      await walk.read(root);
      return ["private/a", "private/key"].map((path) => walk.canRead(join(workspace, path)));
    };
    expect(await seen(".")).toEqual([false, false]);
    expect(await seen("private")).toEqual([true, false]);
  });
});

describe("links", () => {
  const files = { "ws/deep/er/f": "", "out/sub/secret": "", "ws/keys/real": "" };

  test("no link leads out of a grant", async () => {
    const links = { "ws/dangling": "../out/new", "ws/door": "../out/sub", "ws/in": "deep/er", "ws/loop": "loop" };
    const { access, workspace } = await policyFor({ permissions: { allow: { write: true } } }, { files, links });
    await expectPaths("write", access, {
      dangling: DENIED,
      "dangling/a/b": DENIED,
      "door/secret": DENIED,
      "door/../x": DENIED,
      "absent/../door/x": DENIED,
      "door/../../ws/x": "ok",
      loop: "tool_failed",
    });
    await expectPaths("write", access, { door: "ok", loop: "ok", "door/secret": DENIED }, { link: "keep" });
    expect(await access().read("in/f")).toEqual({ real: join(workspace, "deep/er/f"), shown: "in/f" });
    expect(await access().read("in/../x")).toEqual({ real: join(workspace, "deep/x"), shown: "deep/x" });
  });

  test("a denial does not tell what exists outside", async () => {
    const links = { "ws/door": "../out/sub", "out/sub/loop": "loop", "out/sub/link": "/hidden-target" };
    const { access } = await policyFor({}, { files, links });
    for (const folder of ["door", "../out/sub"]) {
      const messages = new Set();
      for (const name of ["secret", "absent", "secret/below", "loop", "link"]) {
        messages.add(
          await access()
            .read(`${folder}/${name}`)
            .catch((error) => error.message.replaceAll(`/${name}`, "")),
        );
      }
      expect([...messages]).toEqual([expect.stringContaining("--allow-read")]);
    }
  });

  test("the workspace may be a link", async () => {
    const settings = { workspace: "alias", permissions: { deny: { read: ["keys"] } } };
    const { access, root } = await policyFor(settings, { files, links: { alias: "ws" } });
    expect((await access().read(join(root, "alias/deep/er/f"))).shown).toBe("deep/er/f");
    await expectPaths("read", access, { [join(root, "alias/keys/real")]: DENIED });
  });

  test("a denial that names a link, or a path through one, covers the target, even of a link made later", async () => {
    const permissions = { allow: { write: true }, deny: { read: [".env", "in/f", "later"] } };
    const links = { "ws/.env": "keys/real", "ws/in": "deep/er", "ws/other": ".env" };
    const { access, workspace } = await policyFor({ permissions }, { files, links });
    await expectPaths("read", access, {
      ".env": DENIED,
      "keys/real": DENIED,
      other: DENIED,
      "deep/er/f": DENIED,
      g: "ok",
    });
    await expectPaths("write", access, { in: DENIED, keys: DENIED, "keys/new": "ok" }, { link: "keep" });
    symlinkSync("g", join(workspace, "later"));
    await nextTurn();
    await expectPaths("read", access, { g: DENIED });
  });

  test("a grant does not follow a link that is made later", async () => {
    const profiles = { p: { permissions: { allow: { read: ["deep"] } } } };
    const { access, workspace } = await policyFor({ permissions: { allow: { write: ["deep"] } }, profiles }, { files });
    rmSync(join(workspace, "deep"), { recursive: true });
    symlinkSync("keys", join(workspace, "deep"));
    await nextTurn();
    await expectPaths("write", access, { "deep/real": DENIED });
    await expectPaths("read", () => access({ profile: "p" }), { "deep/real": DENIED });
  });
});

describe("what no grant opens", () => {
  const everything = { allow: { read: ["/"], write: ["/"] } };

  test("the data directory is untouchable, even inside the workspace", async () => {
    const settings = { dataDir: "ws/var/state", permissions: everything };
    const { access, config } = await policyFor(settings, { links: { "ws/peek": "var/state" } });
    const inside = { "var/state": DENIED, "var/state/db": DENIED, "peek/db": DENIED, "var/state2": "ok" };
    await expectPaths("read", access, { ...inside, var: "ok" });
    await expectPaths("write", access, { ...inside, var: DENIED });
    expect(access().canRead(join(config.dataDir, "db"))).toBe(false);
  });

  test("the service's environment cannot be read from /proc", async () => {
    const { access } = await policyFor({ permissions: everything });
    const own = `/proc/${process.pid}`;
    await expectPaths("read", access, {
      [`${own}/environ`]: DENIED,
      [`${own}/task/${process.pid}/mem`]: DENIED,
      "/proc/meminfo": "ok",
    });
    if (process.platform === "linux") await expectPaths("read", access, { "/proc/self/environ": DENIED });
  });

  test("protected files cannot be changed, nor the folders and links that lead to them", async () => {
    const root = tempDir({ "ws/conf/real/mcp.json": "", "ws/.claude/settings.json": "{}" });
    const settings = {
      permissions: { allow: { write: ["/", "hooks/check.sh"] } },
      protect: ["hooks/*.sh"],
      mcpConfig: [join(root, "ws/current/mcp.json")],
      claudeHooks: [join(root, "ws/.claude/settings.json")],
    };
    const { access } = await policyFor(settings, {
      root,
      links: { "ws/current": "conf/real", "ws/alias": "hooks/check.sh" },
    });
    await expectPaths("write", access, {
      "hooks/check.sh": DENIED,
      alias: DENIED,
      ".claude/settings.json": DENIED,
      "hooks/notes": "ok",
    });
    const holders = { "conf/real/mcp.json": DENIED, current: DENIED, conf: DENIED, hooks: DENIED, ".claude": DENIED };
    await expectPaths("write", access, { ...holders, alias: "ok" }, { link: "keep" });
    await expectPaths("read", access, { "hooks/check.sh": "ok" });
  });

  test("a hook's script is protected without being listed, and the files that it is given are not", async () => {
    const commands = ["./check --strict", 'uv run "$CLAUDE_PROJECT_DIR"/"my hooks"/a.py b.py', "cat >> log.js"];
    const hooks = { PreToolUse: [{ hooks: commands.map((command) => ({ type: "command", command })) }] };
    const files = { "ws/check": "", "ws/my hooks/a.py": "", "ws/b.py": "", "ws/log.js": "" };
    const { access } = await policyFor({ permissions: everything, hooks }, { files });
    await expectPaths("write", access, { check: DENIED, "my hooks/a.py": DENIED, "b.py": "ok", "log.js": "ok" });
  });

  test("git's hooks and config need a grant that names them", async () => {
    const controls = [
      ".git",
      ".git/hooks/pre-commit",
      ".git/config",
      ".git/commondir",
      "sub/.git/config",
      ".git/modules/a/b/hooks/x",
      ".GIT/Config",
    ];
    const wide = await policyFor({ permissions: { allow: { write: ["/", ".git", "**"] } } });
    await expectPaths("write", wide.access, {
      ...Object.fromEntries(controls.map((path) => [path, DENIED])),
      ".git/refs/heads/config": "ok",
      ".gitignore": "ok",
    });
    const profiles = { p: { permissions: { allow: { write: true } } } };
    const named = await policyFor({ permissions: { allow: { write: [".", ".git/hooks"] } }, profiles });
    await expectPaths("write", () => named.access({ profile: "p" }), {
      ".git/hooks/pre-commit": "ok",
      ".git/config": DENIED,
    });
    const linked = await policyFor({ permissions: everything }, { links: { "ws/.git/hooks": "../scripts/hooks" } });
    await expectPaths("write", linked.access, {
      "scripts/hooks/pre-commit": DENIED,
      scripts: DENIED,
      "scripts/build": "ok",
    });
  });
});

test("a rule means an accented name in both of its forms", async () => {
  const [composed, decomposed] = ["NFC", "NFD"].map((form) => "café".normalize(form));
  const permissions = { allow: { run: true }, deny: { read: [decomposed] }, ask: { read: [`*.${composed}`] } };
  const { access, workspace } = await policyFor({ permissions }, { files: { [`ws/${composed}`]: "" } });
  await expectPaths("read", access, { [composed]: DENIED, [`a.${decomposed}`]: DENIED, cafe: "ok" });
  expect(await (await access().run("sh")).mounts()).toContainEqual({
    path: `${workspace}/${composed}`,
    mode: "hidden",
  });
});

test("a tool cannot supply a hook's missing script", async () => {
  const hooks = { PostToolUse: [{ hooks: [{ type: "command", command: "node format.js" }] }] };
  const { access } = await policyFor({ hooks, permissions: { allow: { write: true } } });
  await expectPaths("write", access, { "format.js": DENIED, "other.js": "ok" });
});

describe("sessions", () => {
  test("a sandbox confines paths to the session's folder, and a later step cannot lift it", async () => {
    const { policy, access } = await policyFor(
      { permissions: { allow: { read: ["/"] } } },
      { files: { "ws/a/f": "", "ws/b/f": "" } },
    );
    const cwd = await policy.resolveCwd("a");
    await expectPaths("read", () => access({ cwd }), { f: "ok", "../b/f": DENIED });
    await expect(access({ cwd }).read("../b/f")).rejects.toThrow("sandbox");
    await expectPaths("read", () => access({ cwd, sandbox: false }), { "../b/f": "ok" });
    expect(policy.narrow(policy.narrow(policy.root, { cwd }), { sandbox: false }).sandboxes).toEqual([cwd]);
  });

  test("a working directory is a folder in the workspace", async () => {
    const { policy } = await policyFor({ dataDir: "ws/state" }, { files: { "ws/f": "" }, links: { "ws/up": ".." } });
    for (const path of ["..", "up", "f", "absent", "state", "a\0"])
      expect(await outcome(policy.resolveCwd(path))).toBe("invalid_cwd");
  });
});

describe("what a confined command sees", () => {
  async function mounts(settings, fixture, step?) {
    const { access, workspace, policy } = await policyFor(settings, fixture);
    const command = await access(step && { cwd: await policy.resolveCwd(step) }).run("sh");
    return (await command.mounts()).map(
      ({ path, mode }) => `${mode} ${path.replace(workspace, ".").replace(/^\/.*\//, "../")}`,
    );
  }

  test("restrictions are mounts", async () => {
    const settings = {
      dataDir: "ws/state",
      protect: ["ci/check.sh"],
      permissions: {
        allow: { write: true, run: true },
        ask: { write: ["docs"], read: ["notes"] },
        deny: { read: ["**/.env", "k?y"] },
      },
    };
    const files = { "ws/a/b/.env": "", "ws/.git/config": "", "ws/ci/check.sh": "" };
    expect(await mounts(settings, { files })).toEqual([
      "write .",
      "read ./.git/commondir",
      "read ./.git/config",
      "read ./.git/config.worktree",
      "read ./.git/hooks",
      "hidden ./a/b/.env",
      "read ./ci/check.sh",
      "read ./docs",
      "hidden ./notes",
      "hidden ./state",
    ]);
  });

  test("a granted glob gives its matches, and a sandbox only its folder", async () => {
    const settings = { permissions: { allow: { write: ["*/out"], run: true } } };
    const files = { "ws/a/out/f": "", "ws/b/out/f": "" };
    expect(await mounts(settings, { files })).toEqual(["hidden ../data", "read .", "write ./a/out", "write ./b/out"]);
    expect(await mounts(settings, { files }, "a")).toEqual(["hidden ../data", "read ./a", "write ./a/out"]);
  });
});
