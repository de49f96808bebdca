import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import { Refusal } from "../shared/errors.ts";

const LOOPBACK = /^(?:localhost|(?:::ffff:)?127(?:\.\d{1,3}){3}|::1|\[::1\])$/i;
const AUTHORITY = /^(\[[^\]]*\]|[^:]*)(?::(\d+))?$/;
const REMEDY = "Set CODEMODE_TOKEN to serve others.";

export function isLoopback(host: string): boolean {
  return LOOPBACK.test(host);
}

/** Without a token, only this machine may call, and no web page but the service's own. */
export function requireLocal(c: Context): void {
  // A client that is no browser can claim any Host, so the address counts too, where the server tells it.
  const peer = (c.env as Partial<HttpBindings> | undefined)?.incoming?.socket.remoteAddress;
  if (peer !== undefined && !isLoopback(peer)) {
    throw new Refusal(403, "forbidden_host", `With no token, the service answers only its own machine. ${REMEDY}`);
  }
  const [, host = "", port = ""] = AUTHORITY.exec(c.req.header("host") ?? new URL(c.req.url).host) ?? [];
  if (!isLoopback(host)) {
    throw new Refusal(403, "forbidden_host", `With no token, Host must be localhost or a loopback address. ${REMEDY}`);
  }
  const origin = c.req.header("origin");
  if (origin === undefined) return;
  // Another port of this machine is another site: it may be a preview of what a program built.
  const page = URL.parse(origin);
  if (!page || !isLoopback(page.hostname) || page.port !== port) {
    throw new Refusal(403, "forbidden_origin", `With no token, no other web page may call the service. ${REMEDY}`);
  }
}
