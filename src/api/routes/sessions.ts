import type { Core } from "../../runtime/types.ts";
import { strictOwner } from "../access.ts";
import { readObject } from "../body.ts";
import type { Api, ApiContext } from "../env.ts";
import { readQuery, sessionsQuery } from "../queries.ts";

export function mountSessions(app: Api, { sessions, config }: Core): void {
  const ownerOf = (c: ApiContext) => strictOwner(c, config);

  app.get("/v1/sessions", async (c) => c.json(await sessions.list(c.get("caller"), readQuery(c, sessionsQuery))));

  app.get("/v1/sessions/:id", async (c) => c.json(await sessions.get(ownerOf(c), c.req.param("id"))));

  app.put("/v1/sessions/:id", async (c) =>
    c.json(await sessions.put(ownerOf(c), c.req.param("id"), await readObject(c, config.limits))),
  );

  app.delete("/v1/sessions/:id", async (c) => {
    await sessions.delete(ownerOf(c), c.req.param("id"));
    return c.body(null, 204);
  });
}
