import { useEffect, useState } from "preact/hooks";

export type Query = Record<string, string | undefined>;

export interface Route {
  path: string[];
  query: Query;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function current(): Route {
  const [, path = "", search] = /^#?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path: path.split("/").filter(Boolean).map(decode), query: Object.fromEntries(new URLSearchParams(search)) };
}

export function href(path: string[], query: Query = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return `#/${path.map(encodeURIComponent).join("/")}${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}`;
}

export function go(address: string): void {
  location.hash = address;
}

/** Changes the query of the present page, without a step in the history. */
export function setQuery(changes: Query): void {
  const { path, query } = current();
  history.replaceState(null, "", href(path, { ...query, ...changes }));
  dispatchEvent(new Event("hashchange"));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = () => setRoute(current());
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

/** An operator sees other tokens' sessions, whose names may be the same as its own. */
export function sessionHref(session: { id: string; caller: string }, viewer: string, tab = "chat"): string {
  return href(["sessions", session.id, tab], { caller: session.caller === viewer ? undefined : session.caller });
}
