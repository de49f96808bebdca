import { join } from "node:path";
import { expect, test } from "vitest";
import { startRuntime, tempDir } from "../../../support/runtime.ts";
import { typeErrors } from "../../../support/tsc.ts";
import { connected, healthOf, pathOf } from "../support.ts";

const real = (name, ...args) => ({
  command: process.execPath,
  args: [pathOf(`../../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

const folder = tempDir({ "ada.txt": "engines", "grace.txt": "compilers" });
const runtime = await startRuntime({
  mcpServers: {
    filesystem: real("filesystem", folder),
    memory: { ...real("memory"), env: { MEMORY_FILE_PATH: join(tempDir(), "memory.jsonl") } },
    everything: real("everything"),
  },
});
await connected(runtime, "filesystem", "memory", "everything");

test("one program joins the data of two servers", async () => {
  const code = `
    const person = (name, born) => ({ name, entityType: "person", observations: [born] });
    await tools.mcp__memory__create_entities({ entities: [person("ada", "1815"), person("grace", "1906")] });
    const { entities } = await tools.mcp__memory__read_graph({});
    return Promise.all(entities.map(async ({ name, observations }) => {
      const { content } = await tools.mcp__filesystem__read_text_file({ path: ${JSON.stringify(folder)} + "/" + name + ".txt" });
      return [name, observations[0], content].join(" ");
    }));`;
  expect(await runtime.run({ code })).toMatchObject({ value: ["ada 1815 engines", "grace 1906 compilers"] });
});

test("both spellings of a name work, an image can be shown, and an error rejects", async () => {
  const code = `
    image((await tools.mcp__everything__get_tiny_image({})).find(({ type }) => type === "image"));
    const failure = await tools.mcp__filesystem__read_text_file({ path: "absent.txt" }).catch(({ code }) => code);
    return [await tools["mcp__everything__get-sum"]({ a: 1, b: 2 }), await tools.mcp__everything__get_sum({ a: 2, b: 2 }), failure];`;
  expect(await runtime.run({ code })).toMatchObject({
    value: [expect.stringContaining("3"), expect.stringContaining("4"), "tool_failed"],
    images: [{ mimeType: "image/png" }],
  });
});

test("a tool that runs only as a task is not offered, and says why", async () => {
  const name = "mcp__everything__simulate_research_query";
  expect((await runtime.tools()).declarations).not.toContain(name);
  await expect(runtime.call(name, { topic: "x" })).rejects.toMatchObject({ code: "unavailable" });
});

test("their declarations compile, and nothing is reported", async () => {
  const program = `const { entities } = await tools.mcp__memory__read_graph(); entities[0].name satisfies string; export {};`;
  expect(typeErrors({ "tools.d.ts": (await runtime.tools()).declarations, "program.ts": program })).toBe("");
  expect(healthOf(runtime).warnings.filter((warning) => warning.includes("MCP"))).toEqual([]);
});
