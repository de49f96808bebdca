/** Linux reports CPU time in hundredths of a second on every architecture. */
export const MS_PER_TICK = 10;

/** The fields of /proc/PID/stat after the process's name, which may itself hold spaces. */
export function statFields(stat: string): string[] {
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}
