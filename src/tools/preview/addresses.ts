import { randomBytes } from "node:crypto";
import type { IncomingMessage } from "node:http";

export const COOKIE = "codemode_preview";

const IN_HOST = /^([0-9a-f]{32})\./i;
const IN_PATH = /^\/p\/([0-9a-f]{32})(?=$|[/?])\/?/;
const IN_COOKIE = new RegExp(`(?:^|;) *${COOKIE}=([0-9a-f]{32})`);
const LOOPBACK_HOST = /^(?:127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

/** In lower case and short enough to be a label of a host name. */
export const newToken = () => randomBytes(16).toString("hex");

/** `base` may begin its host with `*`, where every name under it leads to the listener. */
export function urlFor(base: string, token: string): string {
  const root = base.replace(/\/+$/, "");
  return root.includes("*") ? `${root.replace("*", token)}/` : `${root}/p/${token}/`;
}

/** Which preview a request is for. */
export interface Address {
  readonly token: string;
  /** What comes before the app's own path in the visitor's URL. */
  readonly prefix: string;
  /** The path and query for the app. */
  readonly path: string;
}

export function addressOf({ url = "/", headers }: IncomingMessage): Address | undefined {
  if (!url.startsWith("/")) return undefined;
  const inHost = IN_HOST.exec(headers.host ?? "")?.[1];
  if (inHost) return { token: inHost.toLowerCase(), prefix: "", path: url };
  const [matched, inPath] = IN_PATH.exec(url) ?? [];
  if (matched && inPath) return { token: inPath, prefix: `/p/${inPath}`, path: `/${url.slice(matched.length)}` };
  const inCookie = IN_COOKIE.exec(headers.cookie ?? "")?.[1];
  return inCookie ? { token: inCookie, prefix: "", path: url } : undefined;
}

export function cookieFor(token: string, secure: boolean): string {
  return `${COOKIE}=${token}; Path=/; HttpOnly; SameSite=Lax${secure ? "; Secure" : ""}`;
}

/**
 * A page asks for `/main.js`, which would lose a token in the path. So a browser is sent to the app's own path: on
 * `<token>.localhost`, which browsers resolve themselves, or else on this host with the token in a cookie.
 */
export function redirectFor({ method, headers }: IncomingMessage, address: Address, secure: boolean) {
  const isPage = headers.accept?.includes("text/html") && (headers["sec-fetch-mode"] ?? "navigate") === "navigate";
  if (!address.prefix || method !== "GET" || !isPage) return undefined;
  const loopback = LOOPBACK_HOST.exec(headers.host ?? "");
  if (loopback) return { location: `http://${address.token}.localhost${loopback[1] ?? ""}${address.path}` };
  // Two slashes would make the rest a host.
  return { location: address.path.replace(/^[/\\]+/, "/"), "set-cookie": cookieFor(address.token, secure) };
}
