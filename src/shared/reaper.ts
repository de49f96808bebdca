import { spawn } from "node:child_process";
import type { Socket } from "node:net";

// A process that is killed outright cleans up nothing, so a small shell outlives it and does: it keeps the list of
// process groups from its input, and kills them when the input closes.
const SCRIPT = `
trap '' INT TERM HUP
groups=' '
while read -r change group; do
  case $change$groups in
    +*) groups="$groups$group " ;;
    -*" $group "*) groups="\${groups%% $group *} \${groups#* $group }" ;;
  esac
done
for group in $groups; do kill -s KILL -- "-$group" 2>/dev/null; done`;

let reaper: Socket | undefined;
let watched = 0;

function startReaper(): Socket {
  const child = spawn("/bin/sh", ["-c", SCRIPT], { stdio: ["pipe", "ignore", "ignore"], detached: true, env: {} });
  const input = child.stdin as Socket;
  // Without a reaper, children still end with an orderly stop.
  child.on("error", () => {}).unref();
  input.on("error", () => {}).unref();
  return input;
}

/** Kills a detached child's process group if this process dies first. Call the result once the group has ended. */
export function killWithThisProcess(group: number): () => void {
  reaper ??= startReaper();
  reaper.write(`+ ${group}\n`);
  watched++;
  let forgotten = false;
  return () => {
    if (forgotten) return;
    forgotten = true;
    reaper?.write(`- ${group}\n`);
    if (--watched > 0) return;
    reaper?.end();
    reaper = undefined;
  };
}
