import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import type { Policy } from "../../policy/types.ts";
import type { Config } from "../../shared/config.ts";
import { messageOf, systemCode, ToolError } from "../../shared/errors.ts";
import { addressOf, redirectFor } from "./addresses.ts";
import type { Target } from "./dial.ts";
import { forwardRequest, forwardUpgrade, refuseUpgrade, reply, type Visit } from "./proxy.ts";

const UNKNOWN = "There is no preview at this address. It may have been revoked, or belong to another replica.\n";

export interface Route {
  readonly target: Target;
  readonly revoked: AbortSignal;
}

export interface Listener {
  /** What previews' URLs start with. */
  readonly base: string;
  readonly port: number;
  close(): Promise<void>;
}

/** Serves `routes`, by token, on a port of its own: a previewed page must not share the API's origin. */
export async function listen(config: Config, policy: Policy, routes: ReadonlyMap<string, Route>): Promise<Listener> {
  const { host = "127.0.0.1", port = 0, publicUrl } = config.preview;
  const secure = publicUrl?.startsWith("https:") ?? false;
  const variables = ["CODEMODE_TOKEN", ...config.tokens.map((token) => token.env)];
  const secrets = variables.flatMap((name) => process.env[name] || []);

  function visitOf(incoming: IncomingMessage): Visit | undefined {
    const address = addressOf(incoming);
    const route = address && routes.get(address.token);
    return route && { ...route, incoming, address, secrets, secure };
  }

  const server = createServer((incoming, response) => {
    const visit = visitOf(incoming);
    if (!visit) return reply(response, 404, UNKNOWN);
    const redirect = redirectFor(incoming, visit.address, secure);
    if (redirect) response.writeHead(302, { ...redirect, "cache-control": "no-store" }).end();
    else forwardRequest(visit, response).catch(() => response.destroy());
  });
  server.on("upgrade", (incoming, visitor, early) => {
    visitor.on("error", () => {});
    const visit = visitOf(incoming);
    if (visit) forwardUpgrade(visit, visitor, early).catch(() => visitor.destroy());
    else refuseUpgrade(visitor, 404);
  });

  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new ToolError(
      "unavailable",
      `Previews cannot be served on ${host}:${port} (${systemCode(error) ?? messageOf(error)}). Change preview.host or preview.port in the config.`,
    );
  }
  // A connection that could not be accepted is no reason to end the service.
  server.on("error", () => {});
  const bound = server.address() as AddressInfo;
  const unreserve = policy.reservePort(bound.port);
  const reachable = ["0.0.0.0", "::"].includes(bound.address) ? "127.0.0.1" : bound.address;
  return {
    base: publicUrl ?? `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${bound.port}`,
    port: bound.port,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
      unreserve();
    },
  };
}
