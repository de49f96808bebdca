// Permissions and hooks as a user meets them: through the real command and service.
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, test } from "vitest";
import { packagePath } from "../../src/shared/package.ts";
import { DENIED, link, outcome } from "../support/policy.ts";
import { later, startRuntime, tempDir } from "../support/runtime.ts";
import { codemode, startService } from "../support/service.ts";

describe("a service with hooks, profiles and tokens", async () => {
  const workspace = tempDir({ ".env": "KEY=hidden", "a/f": "", "b/f": "" });
  const service = await startService({
    workspace,
    env: { ADMIN: "admin-token", REVIEW: "review-token" },
    token: "admin-token",
    args: ["--allow-write", "--deny-read=.env"],
    config: {
      hooks: {
        PreToolUse: [{ matcher: "@write", hooks: [{ type: "command", command: "! grep -q guarded || exit 2" }] }],
      },
      profiles: {
        reviewer: { permissions: { allow: { write: false } } },
        writer: { permissions: { allow: { write: true } } },
      },
      tokens: [
        { name: "admin", env: "ADMIN" },
        { name: "review", env: "REVIEW", profile: "reviewer" },
      ],
    },
  });
  const writes = (path) => `await tools.write_file({ path: "${path}", content: "" })`;
  const exists = (path) => existsSync(join(workspace, path));

  test("a hook fires for a program, a direct call and MCP", async () => {
    const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
    const requestInit = { headers: { authorization: "Bearer admin-token" } };
    await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", service.url), { requestInit }));
    later(() => client.close());
    const doors = {
      program: (path) => service.run(writes(path)),
      direct: (path) => service.post("/v1/tools/write_file", { args: { path, content: "" } }),
      mcp: (path) => client.callTool({ name: "codemode", arguments: { code: writes(path) } }),
    };
    for (const [door, write] of Object.entries(doors)) {
      expect(JSON.stringify(await write(`guarded-${door}`))).toContain("A hook denied");
      await write(door);
      expect([exists(`guarded-${door}`), exists(door)]).toEqual([false, true]);
    }
  });

  test("a request cannot widen its token's profile, or leave its session's sandbox", async () => {
    const run = await service.as("review-token").run(writes("widened"), { profile: "writer" });
    expect(run.error).toMatchObject({ code: DENIED, message: expect.stringContaining('"reviewer"') });
    await service.put("/v1/sessions/boxed", { cwd: "a" });
    expect((await service.run(`${writes("in")}; ${writes("../b/out")}`, { session: "boxed" })).error.code).toBe(DENIED);
    expect(["widened", "a/in", "b/out"].filter(exists)).toEqual(["a/in"]);
  });

  test("the flags add to the config, and a denial is in the call's record", async () => {
    const run = await service.run('return tools.read({ path: ".env" })');
    expect(run.output).toContain("--deny-read=.env");
    const { calls } = (await service.get(`/v1/runs/${run.id}/calls`)).body;
    expect(calls).toMatchObject([
      { status: "denied", decisions: [{ by: "permission", decision: "deny", name: "read" }] },
    ]);
  });
});

test("serve will not start without a token where a command could approve its own requests", async () => {
  const { code, stdout, stderr } = await codemode([
    "serve",
    "--port=0",
    "--allow-run",
    "--ask-write",
    "--confine-commands=off",
  ]);
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toContain("CODEMODE_TOKEN");
});

describe("examples/guard-folder", () => {
  function example() {
    const folder = tempDir();
    cpSync(packagePath("examples/guard-folder"), folder, {
      recursive: true,
      filter: (path) => !path.endsWith("drafts"),
    });
    return folder;
  }

  test("prints what its README says, and programs cannot change its config", async () => {
    const folder = example();
    const config = ["--config", join(folder, "codemode.json")];
    const { code, stdout } = await codemode(["run", ...config, join(folder, "program.js")]);
    expect(code).toBe(0);
    expect(readFileSync(join(folder, "README.md"), "utf8")).toContain(`\`\`\`text\n${stdout}\`\`\``);
    expect(readFileSync(join(folder, "migrations/001-users.sql"), "utf8")).toContain("CREATE TABLE");
    expect(readdirSync(join(folder, "drafts"))).toEqual(["002-email.sql"]);
    const attempt = await codemode(["run", ...config, "-e", 'await tools.delete_file({ path: "codemode.json" })']);
    expect([attempt.code, existsSync(join(folder, "codemode.json"))]).toEqual([1, true]);
  });

  test("holds against links, moves and changes to the hook itself", async () => {
    const workspace = example();
    link(workspace, { dangling: "migrations/new.sql" });
    const { $schema: _, ...settings } = JSON.parse(readFileSync(join(workspace, "codemode.json"), "utf8"));
    const runtime = await startRuntime({ ...settings, workspace });
    const call = (tool, args) => outcome(runtime.call(tool, args));
    expect(await call("write_file", { path: "dangling", content: "" })).toBe("hook_denied");
    expect(await call("move_file", { source: "migrations/001-users.sql", destination: "moved" })).toBe("hook_denied");
    expect(await call("write_file", { path: "guard.js", content: "" })).toBe(DENIED);
    expect(readdirSync(join(workspace, "migrations"))).toEqual(["001-users.sql"]);
  });
});
