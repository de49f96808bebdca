import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { messageOf, Refusal, SetupError, systemCode } from "../shared/errors.ts";
import type { Api } from "./env.ts";
import { problemOf, problemResponse } from "./problem.ts";

/** Longer than a load balancer keeps an idle connection, so that it never reuses one that is closing. */
const KEEP_ALIVE_MS = 75_000;
const LAST_REPLIES_MS = 1000;

const LISTEN_FAULTS: Partial<Record<string, string>> = {
  EADDRINUSE: "the port is in use. Choose another with --port; 0 picks a free one.",
  EACCES: "the port needs privileges. Choose one above 1023 with --port.",
  EADDRNOTAVAIL: "this machine has no such address. Check --host.",
  ENOTFOUND: "no address has that name. Check --host.",
};

export interface Listener {
  readonly url: string;
  readonly port: number;
  /** Stops listening, gives replies that are on their way a moment, and closes every connection. */
  close(): Promise<void>;
}

const malformed = (error: unknown) =>
  problemResponse(problemOf(new Refusal(400, "invalid_request", `The request is malformed: ${messageOf(error)}.`)));

export async function listen(app: Api, host: string, port: number): Promise<Listener> {
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false, errorHandler: malformed });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, listener);
  const shownHost = host.includes(":") ? `[${host}]` : host;
  try {
    await once(server.listen({ host, port, backlog: 4096 }), "listening");
  } catch (error) {
    const fault = LISTEN_FAULTS[systemCode(error) ?? ""] ?? messageOf(error);
    throw new SetupError(`Cannot listen on ${shownHost}:${port}: ${fault}`);
  }
  const bound = (server.address() as AddressInfo).port;
  return {
    url: `http://${shownHost}:${bound}`,
    port: bound,
    async close() {
      const sweep = setInterval(() => server.closeIdleConnections(), 10);
      const deadline = setTimeout(() => server.closeAllConnections(), LAST_REPLIES_MS);
      await once(server.close(), "close");
      clearInterval(sweep);
      clearTimeout(deadline);
    },
  };
}
