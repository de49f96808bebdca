import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";

// A process that is killed outright cleans up nothing, so a small shell outlives it and does: it keeps the list of
// process groups from its input, and kills them when the input closes, along with the descendants that left their
// group but still carry this process's mark.
const SCRIPT = `
trap '' INT TERM HUP
groups=' '
while read -r change group; do
  case $change$groups in
    +*) groups="$groups$group " ;;
    -*" $group "*) groups="\${groups%% $group *} \${groups#* $group }" ;;
  esac
done
for group in $groups; do kill -s KILL -- "-$group" 2>/dev/null; done
[ "$groups" = ' ' ] && exit
for marked in $(grep -lsF -- "$0" /proc/[0-9]*/environ); do
  marked=\${marked#/proc/}
  kill -s KILL "\${marked%/environ}" 2>/dev/null
done`;

/** Holds a mark, in the environment of a command and so of all that it starts. */
export const TREE_VARIABLE = "CODEMODE_TREE";
const PROCESS_MARK = randomUUID();
let trees = 0;

export function newTreeMark(): string {
  return `${PROCESS_MARK}.${trees++}`;
}

/** Sends a signal to a process, or with a negative id to a group. It may have ended already. */
export function signalProcess(id: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

let reaper: Socket | undefined;
let watched = 0;

function startReaper(): Socket {
  const child = spawn("/bin/sh", ["-c", SCRIPT, `${TREE_VARIABLE}=${PROCESS_MARK}.`], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    env: {},
  });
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
