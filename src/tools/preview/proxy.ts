import { addAbortListener } from "node:events";
import { type IncomingMessage, request, type ServerResponse, STATUS_CODES } from "node:http";
import { type Duplex, pipeline } from "node:stream";
import { type Address, cookieFor } from "./addresses.ts";
import { dial, type Target } from "./dial.ts";
import { requestHeaders, responseHeaders } from "./headers.ts";

const NO_ANSWER = "The app behind this preview is not answering.\n";

/** A request for a published port. */
export interface Visit {
  readonly incoming: IncomingMessage;
  readonly address: Address;
  readonly target: Target;
  /** Aborts when the preview is revoked. */
  readonly revoked: AbortSignal;
  /** The service's own tokens, which the app never sees. */
  readonly secrets: readonly string[];
  readonly secure: boolean;
}

export function reply(response: ServerResponse, status: number, text: string): void {
  if (response.headersSent) response.destroy();
  else
    response.writeHead(status, { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store" }).end(text);
}

export function refuseUpgrade(visitor: Duplex, status: number): void {
  const head = `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ""}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n`;
  visitor.end(head, () => visitor.destroy());
}

/** Starts the request to the app. Its connection ends with the visitor's, and both with the preview. */
async function send(visit: Visit, visitor: Duplex | ServerResponse, extraHeaders: object) {
  const { incoming, address, target } = visit;
  const gone = new AbortController();
  const revocation = addAbortListener(visit.revoked, () => visitor.destroy());
  visitor.once("close", () => {
    revocation[Symbol.dispose]();
    gone.abort();
  });
  const connection = await dial(target, gone.signal);
  if (!connection) return undefined;
  const headers = { ...requestHeaders(incoming.headers, address, target.port, visit.secrets), ...extraHeaders };
  return request({ method: incoming.method, path: address.path, headers, createConnection: () => connection });
}

export async function forwardRequest(visit: Visit, response: ServerResponse): Promise<void> {
  const { incoming, address, target } = visit;
  const outgoing = await send(visit, response, { connection: "close" });
  if (!outgoing) return reply(response, 502, NO_ANSWER);
  const answer = await new Promise<IncomingMessage | undefined>((resolve) => {
    const fail = () => resolve(undefined);
    incoming.pipe(outgoing.on("response", resolve).on("error", fail).on("close", fail));
  });
  if (!answer) return reply(response, 502, NO_ANSWER);
  const headers = responseHeaders(answer.headers, address, target.port);
  // A client with a cookie jar can then follow the page's absolute paths.
  if (address.prefix) headers["set-cookie"]?.push(cookieFor(address.token, visit.secure));
  response.writeHead(answer.statusCode ?? 502, headers).flushHeaders();
  pipeline(answer, response, () => {});
}

export async function forwardUpgrade(visit: Visit, visitor: Duplex, early: Buffer): Promise<void> {
  const outgoing = await send(visit, visitor, { connection: "upgrade", upgrade: visit.incoming.headers.upgrade });
  if (!outgoing) return refuseUpgrade(visitor, 502);
  outgoing.on("error", () => refuseUpgrade(visitor, 502));
  outgoing.on("response", ({ statusCode = 502 }) => refuseUpgrade(visitor, statusCode));
  outgoing.on("upgrade", (answer, app: Duplex, first: Buffer) => {
    const headers = responseHeaders(answer.headers, visit.address, visit.target.port);
    const lines = Object.entries({ ...headers, connection: "upgrade", upgrade: answer.headers.upgrade }).flatMap(
      ([name, values = []]) => [values].flat().map((value) => `${name}: ${value}\r\n`),
    );
    visitor.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join("")}\r\n`, "latin1");
    visitor.write(first);
    app.write(early);
    visitor.pipe(app).pipe(visitor);
    app.once("close", () => visitor.end(() => visitor.destroy()));
  });
  outgoing.end();
}
