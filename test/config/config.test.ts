import { readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { afterEach, describe, expect, test, vi } from "vitest";
import { readConfigFile } from "../../src/config/file.ts";
import { mergeSettings } from "../../src/config/merge.ts";
import { resolveConfig } from "../../src/config/resolve.ts";
import { parseRuleList } from "../../src/config/rule-list.ts";
import { settingsJsonSchema } from "../../src/config/schema.ts";
import { SetupError } from "../../src/shared/errors.ts";
import { packagePath } from "../../src/shared/package.ts";
import { tempDir } from "../support/runtime.ts";

afterEach(() => vi.unstubAllEnvs());

const read = (content) => readConfigFile(join(tempDir({ "c.json": content }), "c.json"));

async function refusal(pending) {
  const error = await pending.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(SetupError);
  return error.message.replaceAll(/\S*\/(?=c\.json)/g, "");
}

describe("the config file", () => {
  const text = '// Ours\r\n{\r\n  "permissions": { "deny": { "read": ["résumé",], }, /* more */ },\r\n}\r\n';

  test.each([
    ["UTF-8", Buffer.from(text)],
    ["UTF-8 with a BOM", Buffer.from(`\ufeff${text}`)],
    ["UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16, big-endian", Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
    ["Windows-1252", Buffer.from(text, "latin1")],
  ])("is read with comments, trailing commas and CRLF in %s", async (_name, bytes) => {
    expect((await read(bytes)).permissions).toEqual({ deny: { read: ["résumé"] } });
  });

  test.each([
    ['{\r\n  "permisions": {}\r\n}', 'c.json:2:3: permisions: Unknown key. Did you mean "permissions"?'],
    ['{\n"limits": {\n  "memoryMb": "256" } }', "c.json:3:15: limits.memoryMb: Expected number, received string."],
    ['{"permissions": {"allow": {\n"net": ["a.test", "https://b.test/x"]}}}', /^c.json:2:19: .*Write it as b.test,/],
    ['{"permissions": {"allow": {"write": "src"}}}', /write: Expected boolean or array/],
    ['{\n"a": 1\n"b": 2 }', /^c.json:3:1: This is not valid JSON: comma expected, at .*b/],
    ["// nothing", /is empty/],
    ['{"permissions": {"deny": {},\n "deny": {}}}', /^c.json:2:2: The key "deny" appears twice/],
    ['{"models": {\n"main": {"provider": "openai"}}}', "c.json:2:9: models.main.name: It is required."],
    ['{"hooks": {"PreToolUse": [{"matcher": "(", "hooks": []}]}}', /^c.json:1:39: .*regular expression/],
    ['{"hooks": {"PreToolUse": [{"matcher": "@wirte", "hooks": []}]}}', /not a kind of permission/],
    [
      '{"tokens": [{"name": "a", "env": "A",\n"profile": "revewer"}], "profiles": {"reviewer": {}}}',
      /^c.json:2:12: .*Did you mean "reviewer"/,
    ],
    ['{"tokens": [{"name": "a", "env": "A"}, {"name": "a", "env": "B"}]}', /already named "a"/],
    ['{"tokens": [{"name": "a/b", "env": "A"}]}', /tokens\[0\].name/],
    ["[]", /^c.json:1:1: config: Expected object/],
    ["[".repeat(100_000), /nested too deeply/],
  ])("names the place of a mistake (%#)", async (content, expected) => {
    expect(await refusal(read(content))).toMatch(expected);
  });

  test("a secret put in by mistake is not repeated in the message", async () => {
    const content = '{"database": "mysql://a:made-up@b", "tokens": [{"name": "a", "env": "sk-made-up"}]}';
    expect(await refusal(read(content))).not.toContain("made-up");
  });

  test("a missing file or a folder is refused", async () => {
    expect(await refusal(readConfigFile(join(tempDir(), "c.json")))).toContain("does not exist");
    expect(await refusal(readConfigFile(tempDir()))).toContain("is a folder");
  });

  test("it protects itself, and the files that it points to are relative to it", async () => {
    const settings = { $schema: "x", workspace: "..", mcpConfig: ["mcp.json"], protect: ["check.sh"] };
    const root = tempDir({ "etc/c.json": JSON.stringify(settings) });
    const file = join(root, "etc/c.json");
    expect(await readConfigFile(file)).toEqual({
      workspace: root,
      mcpConfig: [join(root, "etc/mcp.json")],
      protect: ["check.sh", file],
    });
  });

  test("MCP servers may be pasted from other clients", async () => {
    const mcpServers = {
      a: { command: "x", autoApprove: [], disabled: false },
      b: { url: "${URL:-http://localhost/mcp}" },
    };
    expect((await read(JSON.stringify({ mcpServers }))).mcpServers).toEqual(mcpServers);
  });

  test("config.schema.json is current (node scripts/config-schema.js rewrites it), and editors can use it", () => {
    const published = JSON.parse(readFileSync(packagePath("config.schema.json"), "utf8"));
    expect(published).toEqual(settingsJsonSchema());
    const accepts = new Ajv2020({ strict: false }).compile(published);
    expect(accepts({ permissions: { allow: { write: ["src"] }, ask: { run: true } }, limits: { memoryMb: 64 } })).toBe(
      true,
    );
    expect(accepts({ permissions: { alow: {} } })).toBe(false);
  });
});

describe("settings", () => {
  test("each workspace has a private data directory of its own, however it is reached", async () => {
    const root = tempDir({ "a/ws/f": "", "b/ws/f": "" });
    symlinkSync("a/ws", join(root, "alias"));
    vi.stubEnv("XDG_STATE_HOME", join(root, "state"));
    const dataDir = async (path) => (await resolveConfig({ workspace: join(root, path), dataDir: undefined })).dataDir;
    const first = await dataDir("a/ws");
    expect(first).toContain(join(root, "state/codemode/ws-"));
    expect(statSync(first).mode & 0o777).toBe(0o700);
    expect(await dataDir("alias")).toBe(first);
    expect(await dataDir("b/ws")).not.toBe(first);
  });

  test("folders that cannot serve are refused", async () => {
    const root = tempDir({ f: "" });
    const resolve = (workspace, dataDir) =>
      refusal(resolveConfig({ workspace: join(root, workspace), dataDir: join(root, dataDir) }));
    expect(await resolve("absent", "data")).toContain("does not exist");
    expect(await resolve("f", "data")).toContain("not a folder");
    expect(await resolve(".", "f/data")).toContain("cannot be created");
    expect(await resolve(".", ".")).toContain("holds the workspace");
  });

  test("flags add to the file's permissions, and override its single values", () => {
    const file = {
      workspace: "a",
      dataDir: "d",
      protect: ["c.json"],
      limits: { calls: 1 },
      permissions: {
        allow: { write: ["../out"], net: ["localhost"], run: false },
        deny: { read: [".env"], tool: ["a"] },
      },
    };
    const flags = {
      workspace: "b",
      dataDir: undefined,
      limits: { cpuMs: 2 },
      permissions: { allow: { write: true, net: true, run: ["git"] }, deny: { read: ["keys"], tool: ["b"] } },
    };
    expect(mergeSettings(file, flags)).toEqual({
      workspace: "b",
      dataDir: "d",
      protect: ["c.json"],
      limits: { calls: 1, cpuMs: 2 },
      permissions: {
        allow: { write: ["../out", "."], net: ["localhost", "*"], run: ["git"] },
        deny: { read: [".env", "keys"], tool: ["a", "b"] },
      },
    });
  });

  test("a flag's list splits at commas outside braces", () => {
    expect(parseRuleList("write", "src, *.{js,ts},My Files,")).toEqual(["src", "*.{js,ts}", "My Files"]);
    expect(parseRuleList("net", "a.test:443,*.b.test,[::1]:80,::1")).toHaveLength(4);
  });

  test.each([
    ["write", ""],
    ["write", "*.{js,ts"],
    ["read", "!src"],
    ["read", "+(a|b)"],
    ["read", "{a,b}".repeat(30)],
    ["net", "a.test/path"],
    ["net", "a.test:99999"],
    ["net", "a*.test"],
    ["net", ".a.test"],
    ["net", "10.0.0.0/8"],
    ["run", "git status"],
    ["env", "A=1"],
    ["tool", "a|b"],
  ])("a %s list %j, which could never match, is refused", (kind, text) => {
    expect(() => parseRuleList(kind, text)).toThrow(SetupError);
  });
});
