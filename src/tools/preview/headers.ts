import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import { type Address, COOKIE } from "./addresses.ts";

const HOP_BY_HOP = ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade", "expect"];

const isOurs = (cookie: string) => cookie.trimStart().startsWith(`${COOKIE}=`);

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.includes(name)));
}

/** The request as a visitor on the app's own machine would send it, which is all that a dev server accepts. */
export function requestHeaders(
  incoming: IncomingHttpHeaders,
  address: Address,
  port: number,
  secrets: readonly string[],
): OutgoingHttpHeaders {
  const headers = endToEnd(incoming);
  headers.host = `localhost:${port}`;
  // Another site's origin stays as it is, for the app to refuse.
  const isOwn = (url: string | undefined) => url !== undefined && URL.parse(url)?.host === incoming.host;
  if (isOwn(headers.origin)) headers.origin = `http://${headers.host}`;
  if (headers.referer && isOwn(headers.referer)) {
    const { pathname, search } = new URL(headers.referer);
    headers.referer = `http://${headers.host}${pathname.replace(`/p/${address.token}`, "")}${search}`;
  }
  const cookies = (headers.cookie ?? "").split(";").filter((cookie) => !isOurs(cookie));
  headers.cookie = cookies.join(";").trim();
  const carriesSecret = (value: unknown) => secrets.some((secret) => String(value).includes(secret));
  const isDropped = (name: string, value: unknown) =>
    name === "x-forwarded-host" || (["authorization", "cookie"].includes(name) && (!value || carriesSecret(value)));
  return Object.fromEntries(Object.entries(headers).filter(([name, value]) => !isDropped(name, value)));
}

function relocate(location: string, prefix: string, port: number): string {
  const own = new RegExp(`^(?:https?:)?//(?:localhost|127\\.0\\.0\\.1|\\[::1\\]):${port}(?=$|[/?#])/*`);
  const path = location.replace(own, "/");
  return /^\/(?![/\\])/.test(path) ? `${prefix}${path}` : location;
}

export function responseHeaders(incoming: IncomingHttpHeaders, address: Address, port: number): IncomingHttpHeaders {
  const { "transfer-encoding": _framing, ...headers } = endToEnd(incoming);
  if (headers.location) headers.location = relocate(headers.location, address.prefix, port);
  headers["set-cookie"] = (headers["set-cookie"] ?? [])
    .filter((cookie) => !isOurs(cookie))
    .map((cookie) => cookie.replace(/; *domain=[^;]*/gi, ""));
  // The address is the secret, so it is not told to the sites that the app links to.
  if (headers["referrer-policy"] !== "no-referrer") headers["referrer-policy"] = "same-origin";
  return headers;
}
