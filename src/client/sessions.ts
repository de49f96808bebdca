import type { Session, SessionPage, SessionSettings } from "../shared/api.ts";
import { ApiError } from "./error.ts";
import type { Paging } from "./runs.ts";
import { type Abortable, path, type Transport } from "./transport.ts";

export interface Owned extends Abortable {
  /** For an operator: the token whose session is meant. */
  caller?: string;
}

export const owned = ({ caller, signal }: Owned = {}) => ({ query: { caller }, signal });

export function sessionsApi(http: Transport) {
  return {
    list: ({ signal, ...query }: Paging = {}) => http.json<SessionPage>("GET", "/v1/sessions", { query, signal }),
    get: (id: string, options?: Owned) => http.json<Session>("GET", path`/v1/sessions/${id}`, owned(options)),
    /** Creates it, or replaces its settings. */
    put: (id: string, settings: SessionSettings = {}, options?: Owned) =>
      http.json<Session>("PUT", path`/v1/sessions/${id}`, { ...owned(options), body: settings, repeatable: true }),
    /** With its store, runs, tasks and conversation. */
    delete: (id: string, options?: Owned) => http.json<void>("DELETE", path`/v1/sessions/${id}`, owned(options)),
  };
}

export function storeApi(http: Transport) {
  // The key travels in the query, which can hold any key.
  const send = <Reply>(method: string, session: string, key?: string, options: Owned = {}, body?: unknown) =>
    http.json<Reply>(method, path`/v1/sessions/${session}/store`, {
      query: { key, caller: options.caller },
      signal: options.signal,
      body,
    });
  return {
    all: (session: string, options?: Owned) => send<Record<string, unknown>>("GET", session, undefined, options),
    /** Undefined if the key is absent. */
    get: (session: string, key: string, options?: Owned) =>
      send<unknown>("GET", session, key, options).catch((error: unknown) => {
        if (error instanceof ApiError && error.code === "key_not_found") return undefined;
        throw error;
      }),
    set: (session: string, key: string, value: unknown, options?: Owned) =>
      send<void>(value === undefined ? "DELETE" : "PUT", session, key, options, value),
    delete: (session: string, key: string, options?: Owned) => send<void>("DELETE", session, key, options),
    /** Keys that `values` leaves out are deleted. */
    replace: (session: string, values: Record<string, unknown>, options?: Owned) =>
      send<void>("PUT", session, undefined, options, values),
  };
}
