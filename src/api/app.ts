import { Hono } from "hono";
import { internalsOf } from "../internals.ts";
import type { Runtime } from "../library.ts";
import { Refusal } from "../shared/errors.ts";
import { createIdentify, guard } from "./access.ts";
import type { Api, ApiContext, ApiEnv } from "./env.ts";
import { explain, problemOf, problemResponse } from "./problem.ts";
import { mountConsole } from "./routes/console.ts";
import { mountMcp } from "./routes/mcp.ts";
import { mountMessages } from "./routes/messages.ts";
import { mountPublic } from "./routes/public.ts";
import { mountRuns } from "./routes/runs.ts";
import { mountService } from "./routes/service.ts";
import { mountSessions } from "./routes/sessions.ts";
import { mountStore } from "./routes/store.ts";
import { mountTools } from "./routes/tools.ts";

/** Routes match the path as it was sent, so a name may hold any character: its parameter is decoded once, later. */
function getPath({ url }: Request): string {
  return /^[^/]*\/\/[^/]*([^?#]*)/.exec(url)?.[1] || "/";
}

function unmatched(app: Api, { req: { method, path } }: ApiContext): Response {
  const allowed = ["GET", "POST", "PUT", "DELETE"]
    .filter((other) => app.router.match(other, path)[0].some(([[, route]]) => route.method === other))
    .join(", ");
  if (!allowed) throw new Refusal(404, "route_not_found", `There is no route ${path}. /openapi.json lists them.`);
  const refusal = new Refusal(405, "method_not_allowed", `${path} takes ${allowed}, not ${method}.`);
  return problemResponse(problemOf(refusal), { Allow: allowed });
}

/**
 * The HTTP API of a runtime, as a Hono app. It reads its tokens from the environment now; with none, it answers only
 * this machine.
 *
 * @example
 * import { serve } from "@hono/node-server";
 * serve({ fetch: createApp(await createRuntime()).fetch, hostname: "127.0.0.1", port: 8787 });
 */
export function createApp(runtime: Runtime): Hono<ApiEnv> {
  const { core, agent } = internalsOf(runtime);
  const identify = createIdentify(core.config);
  const app = new Hono<ApiEnv>({ getPath });
  app.onError((error, c) => {
    // Work that stopped because its caller hung up is no fault, and nobody reads this reply.
    if (c.req.raw.signal.aborted && !(error instanceof Refusal)) return c.body(null, 400);
    return problemResponse(explain(error, core.log));
  });
  app.notFound((c) => unmatched(app, c));

  // What is mounted above the guard needs no token.
  mountPublic(app, core, identify);
  mountConsole(app, identify);

  app.use(guard(identify));
  mountRuns(app, core);
  mountTools(app, core);
  mountSessions(app, core);
  mountMessages(app, core, agent.turns);
  mountStore(app, core);
  mountMcp(app, core);
  mountService(app, core);
  return app;
}
