import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/shared/package.ts";
import { tempDir } from "../support/runtime.ts";
import { codemode } from "../support/service.ts";

const example = (name) => packagePath(`examples/rename-and-test/${name}`);

test("the rename example changes every file, and prints what its README says", async () => {
  const workspace = tempDir();
  cpSync(example("project"), workspace, { recursive: true });
  const flags = ["--workspace", workspace, "--allow-write", "--allow-run=npm"];
  const { code, stdout } = await codemode(["run", example("program.js"), ...flags]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: "Changed 5 lines in 3 files\nThe tests pass\n" });
  expect(readFileSync(example("README.md"), "utf8")).toContain(stdout);
  expect(readdirSync(join(workspace, "src"))).toEqual(["order-total.js", "receipt.js"]);
  expect(readFileSync(join(workspace, "src/receipt.js"), "utf8")).toContain("orderTotal(items)");
});
