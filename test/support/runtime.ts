import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, onTestFinished, TestRunner } from "vitest";
import { createRuntime, defineTool } from "../../src/index.ts";

const afterFile = [];
afterAll(async () => {
  for (const cleanUp of afterFile.splice(0).reverse()) await cleanUp();
});

/** Runs after the current test or, when called outside one, after the file. */
export function later(cleanUp) {
  if (TestRunner.getCurrentTest()) onTestFinished(cleanUp);
  else afterFile.push(cleanUp);
}

/** A new folder holding `files`, given as `{ "a/b.txt": content }`. */
export function tempDir(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "codemode-test-")));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  later(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Resolves to its argument, after `ms` if that is one of its fields. */
export const echo = defineTool({
  name: "echo",
  description: "Returns its argument",
  readOnly: true,
  input: { type: "object" },
  run: (args, context) => (args.ms ? sleep(args.ms, args, { signal: context.signal }) : args),
});

export async function startRuntime(options = {}) {
  const runtime = await createRuntime({
    tools: [echo],
    ...options,
    workspace: options.workspace ?? tempDir(),
    dataDir: options.dataDir ?? tempDir(),
  });
  later(() => runtime.close());
  return runtime;
}
