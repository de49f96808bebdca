import {
  type FetchLike,
  isJSONRPCRequest,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { Agent, EnvHttpProxyAgent, fetch, type RequestInit } from "undici";
import { OVERFLOW, REPLY_LOST, type TransportState } from "./failure.ts";
import type { Endpoint } from "./settings.ts";

/** The SDK would wait for ever for a reply whose stream has ended. */
class StreamableTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return super.send(message, options);
    // After a real reply the client no longer knows the id, and drops this one.
    const error = { code: REPLY_LOST, message: "the connection ended before the reply" };
    const onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

function capped(bytes: number, state: TransportState): TransformStream<Uint8Array, Uint8Array> {
  let left = bytes;
  return new TransformStream({
    transform(chunk, controller) {
      left -= chunk.length;
      if (left >= 0) return controller.enqueue(chunk);
      Object.assign(state, OVERFLOW);
      controller.error(new Error(state.ending));
    },
  });
}

export function httpTransport({ type, url, headers }: Endpoint, messageBytes: number) {
  // By default a reply that is silent for five minutes fails. A call's only deadline is its run's.
  const patient = { headersTimeout: 0, bodyTimeout: 0 };
  const local = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
  const dispatcher = local ? new Agent(patient) : new EnvHttpProxyAgent(patient);
  const state: TransportState = {};
  const send: FetchLike = async (address, init) => {
    const sent = { ...init, headers: [...new Headers(init?.headers)], dispatcher } as RequestInit;
    const { body, status, statusText, headers } = await fetch(address, sent);
    const limited =
      body && (ReadableStream.from(body) as ReadableStream<Uint8Array>).pipeThrough(capped(messageBytes, state));
    return new Response(limited, { status, statusText, headers: [...headers] });
  };
  const options = { fetch: send, requestInit: { headers } };
  const transport = type === "sse" ? new SSEClientTransport(url, options) : new StreamableTransport(url, options);
  return {
    transport: transport as Transport,
    state,
    async leave() {
      if (transport instanceof StreamableTransport) await transport.terminateSession();
    },
    release: () => dispatcher.destroy(),
  };
}
