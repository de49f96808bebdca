// Runs inside the sandbox of a task that has a network of its own, and is the only way into that network. The service
// speaks HTTP/2 on an inherited socket, and each CONNECT stream becomes a connection to a port in here. Nothing can be
// opened the other way. The sandbox is shown this one file, so it imports nothing of ours.
import { createServer, type ServerHttp2Stream } from "node:http2";
import { connect, Socket } from "node:net";

const SERVICE_FD = 5;

const server = createServer().on("stream", (stream: ServerHttp2Stream, headers) => {
  const { hostname, port } = new URL(`tcp://${headers[":authority"]}`);
  const socket = connect({ host: hostname.replace(/^\[|\]$/g, ""), port: Number(port), noDelay: true });
  socket.on("connect", () => {
    if (stream.destroyed) return;
    stream.respond({ ":status": 200 });
    socket.pipe(stream).pipe(socket);
  });
  socket.on("error", () => stream.destroy());
  stream.on("error", () => {}).on("close", () => socket.end(() => socket.destroy()));
});

server.emit("connection", new Socket({ fd: SERVICE_FD }));
