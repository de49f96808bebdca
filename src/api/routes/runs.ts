import type { Core } from "../../runtime/types.ts";
import type { Answer, Run, RunRequest } from "../../shared/api.ts";
import { Refusal } from "../../shared/errors.ts";
import { isObject, type JsonObject } from "../../shared/json.ts";
import type { Limits } from "../../shared/limits.ts";
import { sessionOwner } from "../access.ts";
import { mediaType, readObject, readText } from "../body.ts";
import type { Api, ApiContext } from "../env.ts";
import { callsQuery, eventsQuery, readQuery, runQuery, runsQuery, startQuery } from "../queries.ts";
import { eventStream } from "../sse.ts";
import { startOptions } from "../start-options.ts";

const PROGRAM_TYPE = /^(?:text|application)\/(?:x-)?(javascript|typescript)$/;

function fieldsInQuery(c: ApiContext): JsonObject {
  const { timeout_ms, max_output_tokens, ...fields } = readQuery(c, startQuery);
  if (timeout_ms === undefined && max_output_tokens === undefined) return fields;
  return { ...fields, options: { timeout_ms, max_output_tokens, ...(isObject(fields.options) && fields.options) } };
}

async function readRunRequest(c: ApiContext, limits: Limits): Promise<JsonObject> {
  const fields = c.req.url.includes("?") ? fieldsInQuery(c) : undefined;
  const language = PROGRAM_TYPE.exec(mediaType(c))?.[1];
  if (language)
    return { ...(language === "typescript" && { language: "ts" }), ...fields, code: await readText(c, limits) };
  const body = await readObject(c, limits, "application/json, or text/javascript for a bare program");
  return fields ? { ...fields, ...body } : body;
}

/** 202 says that this is not yet the answer that waiting would give, as when the service stops in mid-run. */
function reply(c: ApiContext, run: Run, wait: unknown = true): Response {
  if (wait !== false && run.status !== "queued" && run.status !== "running") return c.json(run);
  return accepted(c, run);
}

export function accepted(c: ApiContext, run: Run): Response {
  // An embedder may have mounted the app under a prefix.
  const prefix = c.req.path.slice(0, c.req.path.lastIndexOf("/v1/"));
  return c.json(run, 202, { Location: `${prefix}/v1/runs/${run.id}` });
}

function lastEventId(c: ApiContext): number | undefined {
  const { after } = readQuery(c, eventsQuery);
  const header = c.req.header("last-event-id");
  if (!header) return after;
  if (/^\d{1,15}$/.test(header)) return Number(header);
  throw new Refusal(400, "invalid_request", "Last-Event-ID must be the id of one of the run's events.");
}

// The core validates requests itself, for every door, so bodies pass to it as they came.
export function mountRuns(app: Api, { runs, config, log }: Core): void {
  app.post("/v1/runs", async (c) => {
    const request = await readRunRequest(c, config.limits);
    return reply(c, await runs.run(c.get("caller"), request as unknown as RunRequest, startOptions(c)), request.wait);
  });

  app.get("/v1/runs", async (c) => {
    const { caller: named, ...filter } = readQuery(c, runsQuery);
    const viewer = named ? { ...sessionOwner(c, config), operator: false } : c.get("caller");
    return c.json(await runs.list(viewer, filter));
  });

  app.get("/v1/runs/:id", async (c) => {
    const [caller, id] = [c.get("caller"), c.req.param("id")];
    if (readQuery(c, runQuery).wait) return reply(c, await runs.settled(caller, id, c.req.raw.signal));
    return c.json(await runs.get(caller, id));
  });

  app.get("/v1/runs/:id/source", async (c) => c.json(await runs.source(c.get("caller"), c.req.param("id"))));

  app.get("/v1/runs/:id/calls", async (c) => {
    const { value_chars: valueChars, ...page } = readQuery(c, callsQuery);
    return c.json(await runs.calls(c.get("caller"), c.req.param("id"), { ...page, valueChars }));
  });

  app.get("/v1/runs/:id/output", async (c) =>
    c.text(await runs.output(c.get("caller"), c.req.param("id")), 200, { "X-Content-Type-Options": "nosniff" }),
  );

  app.get("/v1/runs/:id/events", (c) =>
    eventStream(c, log, (signal) => runs.events(c.get("caller"), c.req.param("id"), { after: lastEventId(c), signal })),
  );

  app.post("/v1/runs/:id/resume", async (c) => {
    const request = (await readObject(c, config.limits)) as { answers: Answer[]; wait?: boolean };
    const { signal } = startOptions(c);
    return reply(c, await runs.resume(c.get("caller"), c.req.param("id"), request, { signal }), request.wait);
  });

  app.post("/v1/runs/:id/cancel", async (c) => c.json(await runs.cancel(c.get("caller"), c.req.param("id"))));

  app.post("/v1/runs/:id/undo", async (c) => c.json(await runs.undo(c.get("caller"), c.req.param("id"))));
}
