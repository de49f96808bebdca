import type { ClientHttp2Session } from "node:http2";
import { connect, isIPv6, type Socket } from "node:net";
import type { Duplex } from "node:stream";

/** A port on the loopback addresses that passed a check, of the host or of one task's own network. */
export interface Target {
  readonly port: number;
  readonly addresses: readonly string[];
  readonly relay: Socket | undefined;
}

const tunnels = new WeakMap<Socket, Promise<ClientHttp2Session>>();

async function openTunnel(relay: Socket): Promise<ClientHttp2Session> {
  const http2 = await import("node:http2");
  if (relay.destroyed) throw new Error("The task has ended.");
  // The line that starts the relay.
  relay.write("\n");
  const session = http2.connect("http://relay", { createConnection: () => relay, settings: { enablePush: false } });
  return session.on("error", () => {});
}

async function throughRelay(relay: Socket, address: string, port: number, signal: AbortSignal): Promise<Duplex> {
  const tunnel = tunnels.get(relay) ?? openTunnel(relay);
  tunnels.set(relay, tunnel);
  const authority = `${isIPv6(address) ? `[${address}]` : address}:${port}`;
  return opened((await tunnel).request({ ":method": "CONNECT", ":authority": authority }), "response", signal);
}

function opened(stream: Duplex, event: string, signal: AbortSignal): Promise<Duplex> {
  const abort = () => stream.destroy();
  signal.addEventListener("abort", abort);
  if (signal.aborted) abort();
  return new Promise((resolve, reject) => {
    stream.once(event, () => resolve(stream)).on("error", reject);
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
    const opening = relay
      ? throughRelay(relay, host, port, signal)
      : opened(connect({ host, port, noDelay: true }), "connect", signal);
    const connection = await opening.catch(() => undefined);
    if (connection) return connection;
  }
  return undefined;
}
