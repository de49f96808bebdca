import { existsSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { existingRealPath, linkTarget, namesIn, within } from "../paths/real-path.ts";
import { PACKAGE_STORES } from "./system.ts";

const SYSTEM = [
  "/usr",
  "/bin",
  "/sbin",
  "/lib",
  "/lib32",
  "/lib64",
  "/opt",
  "/sys/devices/system/cpu",
  ...PACKAGE_STORES,
];

// Named one by one, because /etc also holds keys and passwords, which a service run by root could read.
const SETTINGS = [
  ...["alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "timezone", "os-release"],
  ...["passwd", "group", "nsswitch.conf", "hosts", "host.conf", "resolv.conf", "gai.conf", "services", "protocols"],
  ...["ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"],
  ...["pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "gitconfig", "mime.types", "magic", "fonts", "terminfo"],
];
const LANGUAGE_SETTINGS = /^(python|java|perl|php|R$|mono$|texmf$)/;

/** What programs in a prefix's `bin` need beside it. Prefixes such as ~/.cargo keep credentials next to these. */
const PREFIX_PARTS = ["lib", "lib64", "libexec", "include", "share", "ssl/cacert.pem", "tools/image", "pyvenv.cfg"];

/** Programs that are often a link from a folder on PATH to an installation elsewhere. */
const LINKED_PROGRAMS = ["node", "npm", "npx", "pnpm", "yarn", "python", "python3", "git"];

/** The programs that a command may use whatever its grants. */
export interface Installations {
  /** Real paths, to show read-only. */
  readonly paths: ReadonlySet<string>;
  /** The links through which they are reached, with their targets. */
  readonly links: ReadonlyMap<string, string>;
}

/** Adds every link that is crossed on the way to a path, which must exist. */
function addLinks(path: string, links: Map<string, string>): void {
  const folder = dirname(path);
  if (folder === path) return;
  addLinks(folder, links);
  const link = join(existingRealPath(folder) ?? folder, basename(path));
  const target = linkTarget(link);
  if (target === undefined || links.has(link)) return;
  links.set(link, target);
  addLinks(resolve(dirname(link), target), links);
}

function installationOf(folder: string, home: string): string[] {
  const prefix = dirname(folder);
  if (prefix === "/") return [folder];
  // ~/.local/share is applications' data, not an installation's.
  if (prefix === home || prefix === join(home, ".local")) return [folder, join(prefix, "lib")];
  // A version manager's shims, or an npm package's programs, need all that lies around them.
  if (basename(folder) === "shims" || basename(dirname(prefix)) === "node_modules") return [prefix];
  if (basename(folder) !== "bin") return [folder];
  const toolchains = basename(prefix) === ".cargo" ? [join(dirname(prefix), ".rustup")] : [];
  return [folder, ...PREFIX_PARTS.map((part) => join(prefix, part)), ...toolchains];
}

/** The system's programs, this Node, and whatever is installed in the folders of `searchPath`. */
export function findInstallations(searchPath: string, workspace: string, home: string): Installations {
  const paths = new Set<string>();
  const links = new Map<string, string>();
  const show = (path: string) => {
    const real = existingRealPath(path);
    if (!real) return;
    paths.add(real);
    addLinks(path, links);
  };
  // What lies in the workspace is for the grants to show, and a link planted there must not widen the view.
  const isOutside = (path: string) =>
    !within(workspace, existingRealPath(dirname(path)) ?? path) && !within(workspace, path);
  const folders = searchPath.split(delimiter).filter((folder) => isAbsolute(folder) && isOutside(resolve(folder)));
  const programs = folders.flatMap((folder) => LINKED_PROGRAMS.map((name) => join(folder, name))).filter(existsSync);

  const languages = namesIn("/etc").filter((name) => LANGUAGE_SETTINGS.test(name));
  for (const path of [...SYSTEM, ...[...SETTINGS, ...languages].map((name) => `/etc/${name}`)]) show(path);
  for (const path of [...folders, ...programs, process.execPath]) {
    const real = existingRealPath(path);
    if (!real) continue;
    const folder = folders.includes(path) ? real : dirname(real);
    if (within(folder, home) || within(folder, workspace)) {
      if (folder !== real) show(path);
      continue;
    }
    addLinks(resolve(path), links);
    for (const part of installationOf(folder, home)) show(part);
  }
  return { paths, links };
}
