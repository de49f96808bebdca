import { connect, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { Tunnel } from "./tunnel.ts";

/** A port on the loopback addresses that passed a check, of the host or of one task's own network. */
export interface Target {
  readonly port: number;
  readonly addresses: readonly string[];
  readonly relay: Socket | undefined;
}

const tunnels = new WeakMap<Socket, Tunnel>();

function tunnelOver(relay: Socket): Tunnel {
  const existing = tunnels.get(relay);
  if (existing) return existing;
  const tunnel = new Tunnel(relay);
  tunnels.set(relay, tunnel);
  // The line that starts the relay.
  relay.write("\n");
  return tunnel;
}

function connected(stream: Duplex, signal: AbortSignal): Promise<Duplex> {
  const abort = () => stream.destroy();
  signal.addEventListener("abort", abort);
  if (signal.aborted) abort();
  return new Promise((resolve, reject) => {
    stream.once("connect", () => resolve(stream)).on("error", reject);
    stream.once("close", () => {
      signal.removeEventListener("abort", abort);
      reject(new Error("The connection was refused."));
    });
  });
}

/** A connection that lasts until `signal` aborts, or undefined if nothing listens. */
export async function dial({ port, addresses, relay }: Target, signal: AbortSignal): Promise<Duplex | undefined> {
  for (const host of addresses) {
    if (signal.aborted) break;
    const stream = relay ? tunnelOver(relay).open(`${host} ${port}`) : connect({ host, port, noDelay: true });
    const connection = await connected(stream, signal).catch(() => undefined);
    if (connection) return connection;
  }
  return undefined;
}
