import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { type Client, createClient, type RunSummary, type ServiceInfo, type SessionSummary } from "../client/index.ts";
import type { Resource } from "./hooks.ts";

/** The bundle is one folder below the API's root, wherever that is mounted. */
export const ROOT = new URL("..", import.meta.url).href;

export function connect(token: string | undefined, onUnauthorized: () => void): Client {
  return createClient({
    baseUrl: ROOT,
    token,
    retries: 2,
    async fetch(url, init) {
      const response = await fetch(url, init);
      if (response.status === 401) onUnauthorized();
      return response;
    },
  });
}

export interface Service {
  client: Client;
  info: ServiceInfo;
  sessions: Resource<SessionSummary[]>;
  waiting: Resource<{ items: RunSummary[]; more: boolean }>;
}

export const ServiceContext = createContext<Service | undefined>(undefined);

export function useService(): Service {
  const service = useContext(ServiceContext);
  if (!service) throw new Error("There is no service above this component.");
  return service;
}

/** Up to `count` items of a paged list, and whether there are more. */
export async function collect<Item>(
  count: number,
  page: (paging: { cursor?: string; limit: number }) => Promise<[items: Item[], next: string | undefined]>,
): Promise<{ items: Item[]; more: boolean }> {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const [some, next] = await page({ cursor, limit: Math.min(1000, count - items.length) });
    items.push(...some);
    cursor = next;
  } while (cursor && items.length < count);
  return { items, more: cursor !== undefined };
}
