// Compiles src/ into dist/, and bundles the code that runs outside the host: the guest, the runner and the console.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const stamp = join(root, "dist/.built");
const filesIn = (folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((name) => join(root, folder, name));

function isFresh() {
  if (!existsSync(stamp)) return false;
  const built = statSync(stamp).mtimeMs;
  const inputs = [...filesIn("src"), ...filesIn("scripts"), join(root, "package-lock.json")];
  return inputs.every((path) => statSync(path).mtimeMs < built);
}

if (!(process.argv.includes("--if-stale") && isFresh())) {
  const { build } = await import("esbuild");
  rmSync(join(root, "dist"), { recursive: true, force: true });
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--noCheck"], { cwd: root, stdio: "inherit" });
  for (const path of filesIn("scripts/bundles")) {
    const { default: bundles } = await import(path);
    await Promise.all(bundles.map((bundle) => build({ absWorkingDir: root, bundle: true, ...bundle })));
  }
  writeFileSync(stamp, "");
}
