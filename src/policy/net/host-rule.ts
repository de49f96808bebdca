import { isIP } from "node:net";
import { SetupError } from "../../shared/errors.ts";
import { canonicalHost } from "./address.ts";

export interface HostRule {
  readonly entry: string;
  /** `any` is the bare flag; `below` is `*.host`. */
  readonly scope: "any" | "below" | "exact";
  readonly host: string;
  readonly port: number | undefined;
}

const FORM = /^(\*\.)?(\[[\da-f:.]+\]|[^\s:/?#@*\\[\]%,]+|\*)(?::(\d{1,5}))?$/i;

function mistake(entry: string): SetupError {
  const host = entry.includes("://") ? URL.parse(entry)?.host : undefined;
  const remedy = host ? `Write it as ${host}, with no scheme or path.` : "Write host, host:port, *.host or [::1]:port.";
  return new SetupError(`"${entry}" is not a host. ${remedy}`);
}

export function parseHostRule(entry: string): HostRule {
  const [, wild, name, digits] = FORM.exec(isIP(entry) === 6 ? `[${entry}]` : entry) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  if (name === undefined || port === 0 || (port ?? 0) > 65_535) throw mistake(entry);
  if (name === "*" && !wild) return { entry, scope: "any", host: "", port };
  // The same parser as for the URLs that it will meet, so case, Unicode and octal digits all come out alike.
  const host = canonicalHost(URL.parse(`http://${name}`)?.hostname ?? "");
  if (!/^[\w:-]+(\.[\w-]+)*$/.test(host) || (wild && isIP(host))) throw mistake(entry);
  return { entry, scope: wild ? "below" : "exact", host, port };
}

/** `host` is canonical. */
export function matchesHost(rule: HostRule, host: string, port: number): boolean {
  if (rule.port !== undefined && rule.port !== port) return false;
  if (rule.scope === "any") return true;
  return rule.scope === "below" ? host.endsWith(`.${rule.host}`) : host === rule.host;
}
