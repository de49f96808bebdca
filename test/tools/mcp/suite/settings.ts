import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startRuntime, tempDir } from "../../../support/runtime.ts";
import { BIN } from "../../../support/service.ts";
import { connected, healthOf, httpServer, stdioServer } from "../support.ts";

test("a client's own config file is read as it is", async () => {
  vi.stubEnv("MCP_TEST_KEY", "k1");
  vi.stubEnv("MCP_TEST_OTHER", "never passed on");
  onTestFinished(() => void vi.unstubAllEnvs());
  const [local, remote] = [stdioServer(), await httpServer()];
  const file = join(tempDir(), ".mcp.json");
  const mcpServers = {
    local: {
      ...local.entry,
      env: { KEY: "${MCP_TEST_KEY}", PLACE: "${MCP_TEST_UNSET:-café}", PORT: 80 },
      autoApprove: [],
    },
    remote: { url: remote.entry.url, headers: { Authorization: "Bearer ${env:MCP_TEST_KEY}" } },
    needy: { ...local.entry, env: { KEY: "${MCP_TEST_UNSET}" } },
    broken: { args: "none" },
    off: { ...local.entry, disabled: true },
    codemode: { command: process.execPath, args: [BIN, "mcp", `--mcp-config=${file}`] },
  };
  const text = `\ufeff// Saved by Notepad\n${JSON.stringify({ theme: "dark", mcpServers }, null, 2)}`;
  writeFileSync(file, Buffer.from(text.replaceAll("\n", "\r\n"), "utf16le"));

  const runtime = await startRuntime({ mcpConfig: [file] });
  await connected(runtime, "local", "remote");
  const env = JSON.parse(await runtime.call("mcp__local__act", { env: true }));
  expect(env).toMatchObject({ KEY: "k1", PLACE: "café", PORT: "80" });
  expect(env).not.toHaveProperty("MCP_TEST_OTHER");
  expect(remote.headers.at(-1).authorization).toBe("Bearer k1");
  const servers = healthOf(runtime).details.mcp_servers;
  expect(Object.keys(servers)).toEqual(["local", "remote", "needy", "broken"]);
  expect(servers.needy).toMatchObject({ status: "failed", error: expect.stringContaining("MCP_TEST_UNSET") });
  expect(servers.broken).toMatchObject({ status: "failed", error: expect.stringContaining("args") });

  // A codemode that one of these entries had started would not start that entry again, and so on for ever.
  vi.stubEnv("CODEMODE_MCP_LINEAGE", env.CODEMODE_MCP_LINEAGE);
  const nested = await startRuntime({ mcpConfig: [join(tempDir({ "a.json": "{}" }), "a.json"), file] });
  await expect(nested.call("mcp__local__act")).rejects.toThrow("it is the entry that started this process");
  expect(local.pids()).toHaveLength(1);
});

test.each([
  ['{\n"mcpServers": {\n"a": }}', /mcp\.json:3/],
  ['{"tools": []}', /no "mcpServers"/],
])("a file that cannot be used stops the start: %j", async (text, message) => {
  const mcpConfig = [join(tempDir({ "mcp.json": text }), "mcp.json")];
  await expect(startRuntime({ mcpConfig })).rejects.toMatchObject({
    name: "SetupError",
    message: expect.stringMatching(message),
  });
});
