import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { internalsOf } from "../../src/internals.ts";
import { probeConfinement } from "../../src/policy/confinement/index.ts";
import { LOCAL_CALLER } from "../../src/runtime/types.ts";
import { link } from "../support/policy.ts";
import { later, startRuntime, tempDir } from "../support/runtime.ts";
import { startService } from "../support/service.ts";
import { canConfine, eventually, processesIn } from "../tools/shell/support.ts";

function stubEnv(name, value) {
  vi.stubEnv(name, value);
  later(() => vi.unstubAllEnvs());
}

/** A server that counts its visitors, and a command that visits it. */
async function listener(address) {
  const visited = { count: 0 };
  const server = createServer((socket) => {
    visited.count++;
    socket.end();
  });
  await once(server.listen(address), "listening");
  later(() => server.close());
  const target = JSON.stringify(address.path ? address : { ...address, port: server.address().port });
  return { visited, command: `node -e 'net.connect(${target}).resume()'` };
}

async function confined(options) {
  const runtime = await startRuntime({ confineCommands: "require", ...options });
  return { runtime, bash: (command, scope = {}) => runtime.call("bash", { command }, scope) };
}

describe.skipIf(!canConfine)("a confined command", async () => {
  if (!canConfine) return test("is not available", () => {});
  const outside = tempDir({ "secret.txt": "outside secret" });
  const workspace = tempDir({
    ".env": "env secret",
    "private/key.txt": "key secret",
    "conf/deep/check.sh": "original",
    "sub/a.txt": "a",
    "package.json": JSON.stringify({ scripts: { test: "node -p 6*7" } }),
  });
  const text = (path) => readFileSync(join(workspace, path), "utf8");
  execFileSync("git", ["init", "-q"], { cwd: workspace });
  symlinkSync(outside, join(workspace, "link"));
  const { runtime, bash } = await confined({
    workspace,
    dataDir: join(workspace, "data"),
    protect: ["conf/deep/check.sh", "later/hook.sh"].map((path) => join(workspace, path)),
    permissions: { allow: { run: true, write: true }, deny: { read: [".env", "private"] } },
  });

  test("can use git, node, npm and python, and commits under the user's name", async () => {
    const home = tempDir({ ".gitconfig": '[user]\nname = A \\"B\\" C\nemail = a@example.com\n[x]\ntoken = secret\n' });
    stubEnv("HOME", home);
    const { bash } = await confined({ workspace, permissions: { allow: { run: true, write: true } } });
    const git = await bash("git add sub && git commit -qm one && git log --format=%an && cat ~/.gitconfig");
    expect(git).toMatchObject({ exit_code: 0, stdout: expect.stringMatching(/^A "B" C\n/) });
    expect(git.stdout).not.toContain("secret");
    vi.unstubAllEnvs();
    expect(await bash("npm test --silent; node --version; python3 -c 'print(1 + 1)'")).toMatchObject({
      stdout: `42\n${execFileSync("node", ["--version"])}2\n`,
    });
  });

  test("finds a program that is linked from PATH, and nothing else in the home folder", async () => {
    const home = tempDir({
      "tools/v1/bin/yarn": '#!/bin/sh\ncat "$HOME/tools/v1/lib/word"',
      "tools/v1/lib/word": "found",
      "tools/v1/credentials": "x",
      "bin/.keep": "",
      "notes.txt": "x",
    });
    chmodSync(join(home, "tools/v1/bin/yarn"), 0o755);
    symlinkSync("v1", join(home, "tools/current"));
    symlinkSync("../tools/current/bin/yarn", join(home, "bin/yarn"));
    stubEnv("HOME", home);
    stubEnv("PATH", `${home}/bin:${process.env.PATH}`);
    expect((await bash("yarn; ls ~ ~/tools/v1 | grep -e notes -e credentials")).stdout).toBe("found");
  });

  test("reads nothing that is outside, denied or the service's own", async () => {
    const paths = `${outside}/secret.txt link/secret.txt .env private/key.txt data/* /etc/shadow`;
    expect(readdirSync(join(workspace, "data"))).not.toEqual([]);
    expect(await bash(`cat ${paths}; find private data -mindepth 1; cat sub/a.txt`)).toMatchObject({ stdout: "a" });
    await bash("mv .env moved; mv private moved; ln .env linked; echo x > .env; echo x > private/new");
    expect(["moved", "linked", "private/new"].filter((path) => existsSync(join(workspace, path)))).toEqual([]);
    expect(text(".env")).toBe("env secret");
  });

  test("has a /tmp and a home of its own, which it can write to", async () => {
    const name = `${Date.now()}-${process.pid}`;
    expect(await bash(`touch /tmp/${name} ~/${name} && mktemp`)).toMatchObject({ exit_code: 0 });
    expect((await bash(`ls /tmp/${name} ~/${name}`)).stdout).toBe("");
    expect([`/tmp/${name}`, join(process.env.HOME, name)].filter(existsSync)).toEqual([]);
  });

  test("can neither change, replace nor create a protected path, and leaves no trace of that", async () => {
    const before = [readdirSync(workspace), text(".git/config")];
    await bash(`
      echo x > conf/deep/check.sh; echo x >> .git/config; echo x > .git/hooks/pre-commit
      rm -f conf/deep/check.sh; mv conf/deep conf/old; mv conf old; mv .git old
      rmdir later; mkdir -p later conf/deep; echo x > later/hook.sh; echo x > conf/deep/check.sh
      echo free > conf/deep/other.txt`);
    expect([readdirSync(workspace), text(".git/config")]).toEqual(before);
    expect([text("conf/deep/check.sh"), text("conf/deep/other.txt")]).toEqual(["original", "free\n"]);
    expect(existsSync(join(workspace, ".git/hooks/pre-commit"))).toBe(false);
  });

  test("still cannot create one after a command beside it has ended", async () => {
    const slow = bash(
      "touch sub/began; until [ -e sub/go ]; do sleep 0.02; done; mkdir -p later; echo x > later/hook.sh",
    );
    await eventually(() => expect(existsSync(join(workspace, "sub/began"))).toBe(true));
    await bash("true");
    writeFileSync(join(workspace, "sub/go"), "");
    expect((await slow).exit_code).toBe(1);
    expect(existsSync(join(workspace, "later"))).toBe(false);
  });

  test("a placeholder that a killed service left is removed by the next command", async () => {
    const config = { protect: ["later"], permissions: { allow: { run: true, write: true } } };
    const service = await startService({ config });
    const { workspace } = service;
    const code = 'await tools.bash({ command: "touch began; sleep 60", run_in_background: true })';
    await service.run(code, { session: "s", interactive: true });
    await eventually(() => expect(existsSync(join(workspace, "began"))).toBe(true));
    await service.stop("SIGKILL");
    await eventually(() => expect(processesIn(workspace)).toEqual([]));
    expect(existsSync(join(workspace, "later"))).toBe(true);
    expect(await (await confined({ ...config, workspace })).bash("touch later/x")).toMatchObject({ exit_code: 1 });
    expect(existsSync(join(workspace, "later"))).toBe(false);
  });

  describe("beside protected links", async () => {
    const workspace = tempDir({ "lib/check.sh": "exit 0", "bin/other": "", "docs/a.md": "a", "conf/x.json": "{}" });
    const at = (path) => join(workspace, path);
    execFileSync("git", ["init", "-q", "--template="], { cwd: workspace });
    const links = { "b.md": "docs/a.md", "deep/door": "../conf", ".git/hooks": "../docs" };
    link(workspace, { ...links, "bin/check.sh": "../lib/check.sh" });
    const { bash } = await confined({
      workspace,
      protect: ["b.md", "deep/door/x.json"],
      hooks: { PreToolUse: [{ hooks: [{ type: "command", command: "sh bin/check.sh" }] }] },
      permissions: { allow: { run: true, write: true } },
    });

    test("cannot replace the link to a hook's script, even for a moment", async () => {
      const { stdout } = await bash("rm bin/check.sh; mv bin old; echo free > bin/other; readlink bin/check.sh");
      expect([stdout, readFileSync(at("bin/other"), "utf8")]).toEqual(["../lib/check.sh\n", "free\n"]);
    });

    test("finds other links, and git's redirections, put back when it ends", async () => {
      const paths = [...Object.keys(links), ".git/commondir", ".git/config.worktree"].join(" ");
      const result = await bash(`mv deep old; git status -s && for p in ${paths}; do rm -f $p; echo mine > $p; done`);
      expect(result.exit_code).toBe(0);
      expect(Object.keys(links).map((path) => readlinkSync(at(path)))).toEqual(Object.values(links));
      expect([".git/commondir", ".git/config.worktree", "old"].map(at).filter(existsSync)).toEqual([]);
      const aside = readdirSync(workspace).find((name) => name.startsWith("b.md.refused-"));
      expect(readFileSync(at(aside), "utf8")).toBe("mine\n");
    });

    test("gains nothing by starting while another command has a link replaced", async () => {
      const until = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;
      const first = bash(`rm b.md; touch b.md one; ${until("two")}`);
      await eventually(() => expect(existsSync(at("one"))).toBe(true));
      const second = bash(`touch two; ${until("three")}; rm b.md; touch b.md`);
      await first;
      writeFileSync(at("three"), "");
      await second;
      expect(readlinkSync(at("b.md"))).toBe("docs/a.md");
    });
  });

  test("is not shown where a link leads that was swapped in while it started, and holds no folder open", async () => {
    const workspace = tempDir({ "out/a": "inside " });
    const real = (await probeConfinement("require")).bwrap;
    if (!execFileSync(real, ["--help"]).includes("--ro-bind-fd")) return console.warn("bubblewrap has no --bind-fd.");
    const swap = `case "$*" in *swapped*) cd ${workspace}; mv out old; ln -s ${outside} out;; esac; exec ${real} "$@"`;
    const folder = tempDir({ bwrap: `#!/bin/bash\nPATH=/usr/bin:/bin\n${swap}` });
    chmodSync(join(folder, "bwrap"), 0o755);
    stubEnv("PATH", `${folder}:${process.env.PATH}`);
    const { bash } = await confined({ workspace, permissions: { allow: { run: true, read: ["out"] } } });
    expect((await bash("find /proc/[0-9]*/fd/ -mindepth 1 -lname '*/out'; cat out/*")).stdout).toBe("inside ");
    expect((await bash("cat out/* # swapped")).stdout).toBe("inside ");
  });

  test("can commit in a worktree whose repository is granted, but not change its hooks", async () => {
    const root = tempDir();
    const git = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m one";
    execFileSync("sh", ["-c", `git init -q main && cd main && ${git} && git worktree add -q ../ws`], { cwd: root });
    const allow = { run: true, read: ["../main/.git"], write: [".", "../main/.git"] };
    const { bash } = await confined({ workspace: join(root, "ws"), permissions: { allow } });
    const { stdout } = await bash(`${git} && git rev-list --count HEAD; touch ../main/.git/hooks/pre-commit`);
    expect([stdout, existsSync(join(root, "main/.git/hooks/pre-commit"))]).toEqual(["2\n", false]);
  });

  test("stays in the folder of a sandboxed session", async () => {
    await internalsOf(runtime).core.sessions.put(LOCAL_CALLER, "boxed", { cwd: "sub" });
    const result = await bash("cat ../package.json a.txt; touch ../escaped inside", { session: "boxed" });
    expect(result.stdout).toBe("a");
    expect(["escaped", "sub/inside"].map((path) => existsSync(join(workspace, path)))).toEqual([false, true]);
  });

  test("reaches neither the host's ports nor its sockets", async () => {
    for (const address of [{ host: "127.0.0.1", port: 0 }, { path: join(workspace, "sub/host.sock") }]) {
      const { visited, command } = await listener(address);
      expect(await bash(command)).toMatchObject({ exit_code: 1, stderr: expect.stringContaining("connect E") });
      expect(visited.count).toBe(0);
    }
  });

  test("writes only where granted, and gets a network and the whole disk by grant", async () => {
    expect((await bash("ls -d /var/log")).stdout).toBe("");
    const allow = { run: true, read: ["/"], write: ["sub"], commandNet: true };
    const wide = await confined({ workspace, permissions: { allow } });
    const { visited, command } = await listener({ host: "127.0.0.1", port: 0 });
    const result = await wide.bash(
      `touch denied; ${command} && touch sub/granted ~/a /tmp/a && ls -d /var/log && head -c 1 package.json`,
    );
    expect([result.stdout, visited.count]).toEqual(["/var/log\n{", 1]);
    expect(["denied", "sub/granted"].map((path) => existsSync(join(workspace, path)))).toEqual([false, true]);
  });

  test("says so when it has more arguments than bubblewrap takes", async () => {
    const call = runtime.call("run_command", { command: "true", args: Array(10_000).fill("x") });
    await expect(call).rejects.toMatchObject({ code: "too_large" });
    expect(existsSync(join(workspace, "later"))).toBe(false);
  });

  test("says so when a program lies outside its view", async () => {
    writeFileSync(join(outside, "tool"), "#!/bin/sh\n", { mode: 0o755 });
    await expect(runtime.call("run_command", { command: join(outside, "tool") })).rejects.toThrow(
      /sandbox.*--allow-read/,
    );
  });
});

test.skipIf(!canConfine)(
  "a runner's sandbox shows what it is given, and has no network and nowhere to write",
  async () => {
    const [given, other] = [tempDir({ "a.txt": "given" }), tempDir({ "a.txt": "other" })];
    const [bwrap, ...prefix] = (await probeConfinement("require")).runnerPrefix([given]);
    const script = `
    const attempt = (act) => { try { return act() ?? "done" } catch (error) { return error.code } };
    const read = process.argv.slice(1).map((folder) => attempt(() => fs.readFileSync(folder + "/a.txt", "utf8")));
    const written = [process.argv[1], "", "/dev/shm"].map((folder) => attempt(() => fs.writeFileSync(folder + "/b", "")));
    JSON.stringify([read, written, Object.keys(os.networkInterfaces()), process.env.TZ])`;
    const { output } = spawnSync(bwrap, [...prefix, process.execPath, "-p", script, given, other], {
      env: { TZ: "Asia/Tokyo" },
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    expect(JSON.parse(output[1])).toEqual([["given", "ENOENT"], ["EROFS", "EROFS", "EROFS"], ["lo"], "Asia/Tokyo"]);
    expect(JSON.parse(output[3])["child-pid"]).toBeGreaterThan(1);
  },
);

test.each([
  ["missing", {}, /not on PATH/],
  ["forbidden", { bwrap: "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1" }, /No permissions/],
])("where bubblewrap is %s, auto warns and require refuses to start", async (_name, files, cause) => {
  const folder = tempDir(files);
  for (const name of Object.keys(files)) chmodSync(join(folder, name), 0o755);
  stubEnv("PATH", folder);
  await expect(startRuntime({ confineCommands: "require" })).rejects.toMatchObject({
    name: "SetupError",
    message: expect.stringMatching(cause),
  });
  const { core } = internalsOf(await startRuntime({ confineCommands: "auto", permissions: { allow: { run: true } } }));
  expect(core.health().warnings).toContainEqual(expect.stringMatching(cause));
});
