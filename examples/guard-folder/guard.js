// A PreToolUse hook that refuses every change inside the folder that it is given.
// It gets the call as JSON on stdin. Exit code 2 denies the call, and stderr tells the model why.
import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { json } from "node:stream/consumers";

/** Every place that a path passes through, with links followed, even where the file does not exist yet. */
function placesOn(path, hops = 0) {
  if (hops > 40) throw new Error("Too many links");
  const places = ["/"];
  for (const name of path.split("/")) {
    const next = join(places.at(-1), name);
    places.push(next);
    if (!lstatSync(next, { throwIfNoEntry: false })?.isSymbolicLink()) continue;
    const target = readlinkSync(next);
    places.push(...placesOn(isAbsolute(target) ? target : `${dirname(next)}/${target}`, hops + 1));
  }
  return places;
}

const folder = process.argv[2];
const guarded = realpathSync(folder);
const { cwd, tool_name: tool, tool_input: input } = await json(process.stdin);

// A move changes its source too; a copy does not.
const changed = [input.path, input.destination, tool === "move_file" ? input.source : undefined].filter(Boolean);
for (const path of changed) {
  if (placesOn(isAbsolute(path) ? path : `${cwd}/${path}`).some((place) => `${place}/`.startsWith(`${guarded}/`))) {
    console.error(`${path} is in ${folder}/, which must not change. Put the change in drafts/ for review.`);
    process.exit(2);
  }
}
