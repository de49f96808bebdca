import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A network between a store and the test's own PostgreSQL, which can go wrong. */
export async function startRelay(database: string) {
  const url = new URL(database);
  const port = Number(url.port);
  const sockets = new Set();
  const relay = {
    url: "",
    /** Passes nothing on, and closes nothing. */
    silent: false,
    /** The reply to the next commit that announces something is lost, with its connection. */
    loseCommitReply: false,
  };
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port, host: "127.0.0.1", noDelay: true });
    let doomed = false;
    client.on("data", (data) => {
      if (relay.loseCommitReply && data.includes("NOTIFY")) [doomed, relay.loseCommitReply] = [true, false];
      if (!relay.silent) upstream.write(data);
    });
    upstream.on("data", (data) => (doomed ? client.destroy() : relay.silent || client.write(data)));
    for (const [one, other] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(one.on("error", () => {}).on("close", () => other.destroy()));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  url.port = String(server.address().port);
  relay.url = url.href;
  return relay;
}
