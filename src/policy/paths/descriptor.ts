import * as fs from "node:fs";

/** Linux only. It names a folder without the right to list it. */
export const O_PATH = 0o10000000;
export const DESCRIPTORS = process.platform === "linux" && fs.existsSync("/proc/self/fd") ? "/proc/self/fd" : undefined;

/** Whether what was opened is what lies at a real path, and not where a link that was put in its way leads. */
export function isAt(fd: number, real: string): boolean {
  if (DESCRIPTORS && fs.readlinkSync(`${DESCRIPTORS}/${fd}`) === real) return true;
  // The slow way, for other systems, and for file systems that spell a name otherwise than it was typed.
  const [opened, named] = [fs.fstatSync(fd), fs.lstatSync(real)];
  return opened.ino === named.ino && opened.dev === named.dev && fs.realpathSync(real) === real;
}
