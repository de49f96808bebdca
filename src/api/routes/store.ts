import type { Core } from "../../runtime/types.ts";
import { Refusal } from "../../shared/errors.ts";
import { isObject } from "../../shared/json.ts";
import { sessionOwner } from "../access.ts";
import { readJson } from "../body.ts";
import type { Api, ApiContext } from "../env.ts";
import { readQuery, storeQuery } from "../queries.ts";

const PATHS = ["/v1/sessions/:id/store", "/v1/sessions/:id/store/:key{.+}"];

export function mountStore(app: Api, { sessions, config }: Core): void {
  /** With no key, a request means the whole store. */
  function target(c: ApiContext) {
    const query = readQuery(c, storeQuery);
    return { owner: sessionOwner(c, config), session: c.req.param("id") ?? "", key: c.req.param("key") ?? query.key };
  }

  app.on("GET", PATHS, async (c) => {
    const { owner, session, key } = target(c);
    const value = await (key === undefined ? sessions.values(owner, session) : sessions.value(owner, session, key));
    if (value === undefined) throw new Refusal(404, "key_not_found", "The session's store has no such key.");
    return c.body(JSON.stringify(value), 200, { "Content-Type": "application/json" });
  });

  app.on("PUT", PATHS, async (c) => {
    const { owner, session, key } = target(c);
    const body = await readJson(c, config.limits);
    if (key !== undefined && body !== undefined) await sessions.setValues(owner, session, new Map([[key, body]]));
    else if (isObject(body)) await sessions.setValues(owner, session, new Map(Object.entries(body)), { replace: true });
    else {
      const wanted = key === undefined ? "a JSON object of keys and values" : "the value, as JSON";
      throw new Refusal(400, "invalid_request", `The body must be ${wanted}.`);
    }
    return c.body(null, 204);
  });

  app.on("DELETE", PATHS, async (c) => {
    const { owner, session, key } = target(c);
    const deleted = new Map(key === undefined ? [] : [[key, undefined]]);
    await sessions.setValues(owner, session, deleted, { replace: key === undefined });
    return c.body(null, 204);
  });
}
