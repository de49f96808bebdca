import { lstatSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";

/** No network, no sight of other processes and no capabilities, which a sandbox started by root would keep. */
export const ISOLATION = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"];

/** Package managers that keep programs and libraries outside /usr. */
export const PACKAGE_STORES = ["/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew"];

const LIBRARIES = [
  ...["/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/local/lib", "/lib", "/lib32", "/lib64"],
  ...["/usr/share/zoneinfo", "/usr/share/icu", "/usr/share/nodejs", "/etc/ld.so.cache", "/etc/localtime"],
  ...PACKAGE_STORES,
];

/** Shows those of the system's paths that exist, read-only. A link stays a link: /lib and /etc/localtime rely on it. */
function showSystem(paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    return stats.isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path];
  });
}

/** This Node, and the folder where some builds keep its shared libraries. Never its prefix, which may be a home. */
function nodeInstallation(): string[] {
  const libraries = join(dirname(dirname(process.execPath)), "lib");
  return LIBRARIES.includes(libraries) ? [process.execPath] : [process.execPath, libraries];
}

/** A sandbox in which Node starts, and finds nothing else but `readable`. */
export function nodeOnly(readable: readonly string[]): string[] {
  return [
    ...ISOLATION,
    ...["--unshare-pid", "--as-pid-1"],
    ...showSystem(LIBRARIES),
    ...["--proc", "/proc", "--dev", "/dev"],
    ...[...nodeInstallation(), ...readable].flatMap((path) => ["--ro-bind-try", path, path]),
    ...["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"],
  ];
}
