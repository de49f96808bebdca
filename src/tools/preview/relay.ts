// Runs inside the sandbox of a task that has a network of its own, and is the only way into that network. Each channel
// that the service opens, on an inherited socket, becomes a connection to a port in here. None can be opened outwards.
import { connect, Socket } from "node:net";
import { Tunnel } from "./tunnel.ts";

const SERVICE_FD = 5;

new Tunnel(new Socket({ fd: SERVICE_FD }), (channel, destination) => {
  const [host, port] = destination.split(" ");
  const socket = connect({ host, port: Number(port), noDelay: true }, () => {
    channel.accept();
    socket.pipe(channel).pipe(socket);
  });
  socket.on("error", () => channel.destroy()).on("close", () => channel.end(() => channel.destroy()));
  channel.on("close", () => socket.destroySoon());
});
