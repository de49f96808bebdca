// Rewrites config.schema.json from the zod schema. Run it after changing src/config/schema.ts or the limits.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { settingsJsonSchema } from "../src/config/schema.ts";
import { packagePath } from "../src/shared/package.ts";

writeFileSync(packagePath("config.schema.json"), JSON.stringify(settingsJsonSchema(), null, 2));
execFileSync(packagePath("node_modules/.bin/biome"), ["format", "--write", "config.schema.json"], {
  cwd: packagePath(""),
});
