import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, vi } from "vitest";
import { internalsOf } from "../../../src/internals.ts";
import { later, tempDir } from "../../support/runtime.ts";
import { standIn } from "./fixtures/stand-in.js";

export { tool } from "./fixtures/stand-in.js";

export const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const PATIENCE = { timeout: 40_000, interval: 20 };

/** Waits for a condition, for as long as a loaded machine may need. */
export const eventually = (read) => expect.poll(read, PATIENCE);

export const healthOf = (runtime) => internalsOf(runtime).core.health();

export function connected(runtime, ...names) {
  const statuses = () => names.map((name) => healthOf(runtime).details.mcp_servers[name].status);
  return vi.waitFor(() => expect(statuses()).toEqual(names.map(() => "connected")), PATIENCE);
}

/** The stand-in as a command: its config `entry`, and the `log()` of what it has seen. */
export function stdioServer(script = {}) {
  const folder = tempDir({ "script.json": JSON.stringify(script) });
  const file = join(folder, "log");
  const log = () => (existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : []);
  return {
    entry: { command: process.execPath, args: [pathOf("fixtures/stand-in.js"), folder] },
    log,
    pids: () => log().flatMap((line) => (line.startsWith("pid ") ? Number(line.slice(4)) : [])),
  };
}

/** The stand-in over streamable HTTP, with sessions that it can be made to forget. */
export async function httpServer(script = {}) {
  const [log, headers, sessions] = [[], [], new Map()];
  function open() {
    const streams = new Map();
    const handle = standIn(script, {
      note: (line) => log.push(line),
      exit: (id) => streams.get(id).write(": about to fail\n\n", () => streams.get(id).destroy()),
      send(message, id) {
        streams.get(id).write(`data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`);
        if (message.id === id) streams.get(id).end();
      },
    });
    const id = randomUUID();
    sessions.set(id, { streams, handle });
    return id;
  }
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    headers.push(request.headers);
    const message = await json(request);
    const id = message.method === "initialize" ? open() : request.headers["mcp-session-id"];
    const session = sessions.get(id);
    if (!session) return response.writeHead(id ? 404 : 400).end();
    if (message.id === undefined) response.writeHead(202).end();
    else response.writeHead(200, { "content-type": "text/event-stream", "mcp-session-id": id });
    session.streams.set(message.id, response);
    session.handle(message);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  later(() => server.close().closeAllConnections());
  const entry = { type: "http", url: `http://127.0.0.1:${server.address().port}/mcp` };
  return { entry, headers, log: () => log, forget: () => sessions.clear() };
}
