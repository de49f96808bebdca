import type { LookupFunction } from "node:net";
import querystring from "node:querystring";
import type { Dispatcher, RequestInit, Response } from "undici";
import type { CheckedUrl } from "../../policy/types.ts";
import { messageOf, systemCode, ToolError } from "../../shared/errors.ts";
import { VERSION } from "../../shared/package.ts";
import type { CallContext } from "../types.ts";
import { proxyFor } from "./proxy.ts";

/** An address that a program gave, or one from the operator's config, which needs no check. */
export type Destination = CheckedUrl | { url: URL; addresses: "any" };

type Request = Pick<RequestInit, "method" | "body"> & { headers: Record<string, string>; signal: AbortSignal };

const KEPT_AGENTS = 64;

/** Names are never looked up again: the second answer could be an address that the check would refuse. */
function lookupAmong(addresses: CheckedUrl["addresses"]): LookupFunction {
  return (_host, { all }, found) => {
    const [first] = addresses;
    if (!first) found(new Error("the host has no address"), []);
    else if (all) found(null, [...addresses]);
    else found(null, first.address, first.family);
  };
}

function basicAuthorization({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { authorization: `Basic ${Buffer.from(querystring.unescape(`${username}:${password}`)).toString("base64")}` };
}

/** Sends single requests, and keeps connections for those that follow. */
export class Client {
  /** By proxy, or by the addresses that they may connect to. The most recently used is last. */
  readonly #agents = new Map<string, Dispatcher>();

  /** Follows no redirect. */
  async send(destination: Destination, request: Request): Promise<Response> {
    const undici = await import("undici");
    const url = Object.assign(new URL(destination.url), { username: "", password: "" });
    const headers = { "user-agent": `codemode-runtime/${VERSION}`, ...basicAuthorization(destination.url) };
    return undici.fetch(url, {
      ...request,
      headers: { ...headers, ...request.headers },
      redirect: "manual",
      dispatcher: this.#agentFor(destination, undici),
    });
  }

  async close(): Promise<void> {
    const agents = [...this.#agents.values()];
    this.#agents.clear();
    await Promise.all(agents.map((agent) => agent.destroy()));
  }

  #agentFor({ url, addresses }: Destination, { Agent, ProxyAgent }: typeof import("undici")): Dispatcher {
    const proxy = proxyFor(url);
    const key = proxy ?? JSON.stringify(addresses);
    // `withDeadline` covers the whole exchange.
    const options = { headersTimeout: 0, bodyTimeout: 0 };
    const agent =
      this.#agents.get(key) ??
      (proxy
        ? new ProxyAgent({ ...options, uri: proxy })
        : new Agent({ ...options, connect: addresses === "any" ? {} : { lookup: lookupAmong(addresses) } }));
    this.#agents.delete(key);
    for (const [oldKey, oldest] of this.#agents) {
      if (this.#agents.size < KEPT_AGENTS) break;
      this.#agents.delete(oldKey);
      oldest.close().catch(() => {});
    }
    this.#agents.set(key, agent);
    return agent;
  }
}

/** fetch wraps every fault in "fetch failed". */
function rootCause(error: unknown): string {
  const inner = error instanceof AggregateError ? error.errors[0] : error instanceof Error && error.cause;
  if (inner) return rootCause(inner);
  const [code, message] = [systemCode(error), messageOf(error).trim()];
  return code && !message.includes(code) ? `${message} (${code})` : message;
}

/** Runs an exchange within `limits.fetchMs`. However it ends, whatever it was still receiving is dropped. */
export async function withDeadline<Result>(
  host: string,
  { signal, limits }: CallContext,
  exchange: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const end = new AbortController();
  const timer = setTimeout(() => end.abort(), limits.fetchMs);
  try {
    return await exchange(AbortSignal.any([signal, end.signal]));
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof ToolError) throw error;
    if (!end.signal.aborted) throw new ToolError("unavailable", `The request to ${host} failed: ${rootCause(error)}.`);
    const limit = `${limits.fetchMs / 1000} s (limits.fetchMs)`;
    throw new ToolError("timeout", `${host} did not finish its answer in ${limit}. Try again, or try another address.`);
  } finally {
    clearTimeout(timer);
    end.abort();
  }
}
