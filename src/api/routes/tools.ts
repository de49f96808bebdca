import type { Core } from "../../runtime/types.ts";
import type { RunError, ToolDefinitionForModel } from "../../shared/api.ts";
import { Refusal, type RefusalStatus, type RunErrorCode } from "../../shared/errors.ts";
import { sessionOwner } from "../access.ts";
import { readObject } from "../body.ts";
import type { Api } from "../env.ts";
import { problemOf, problemResponse } from "../problem.ts";
import { readQuery, toolsQuery } from "../queries.ts";
import { startOptions } from "../start-options.ts";
import { accepted } from "./runs.ts";

/** Any other failure is 422: the request was sound, and sending it again unchanged will not help. */
const STATUSES: Partial<Record<RunErrorCode, RefusalStatus>> = {
  invalid_arguments: 400,
  permission_denied: 403,
  hook_denied: 403,
  hook_failed: 403,
  unknown_tool: 404,
  not_found: 404,
  conflict: 409,
  cancelled: 409,
  outcome_unknown: 409,
  too_large: 413,
  http_error: 502,
  unavailable: 503,
  timeout: 504,
};

function failure(runId: string, tool: string, { code, message, details }: RunError): Response {
  const problem = problemOf(new Refusal(STATUSES[code] ?? 422, code, message));
  return problemResponse({ ...problem, run_id: runId, tool, details });
}

function forOpenAi({ name, description, input_schema: parameters }: ToolDefinitionForModel) {
  return { type: "function", function: { name, description, parameters } };
}

export function mountTools(app: Api, core: Core): void {
  app.get("/v1/tools", async (c) => {
    const { format, caller: _, ...request } = readQuery(c, toolsQuery);
    const listing = (await core.catalog(await core.scope(sessionOwner(c, core.config), request))).listing();
    return c.json(format === "openai" ? { ...listing, codemode: forOpenAi(listing.codemode) } : listing);
  });

  app.post("/v1/tools/:name", async (c) => {
    const tool = c.req.param("name");
    const request = { args: {}, ...(await readObject(c, core.config.limits)), tool };
    const run = await core.runs.call(c.get("caller"), request, startOptions(c));
    if (run.error) return failure(run.id, tool, run.error);
    return run.status === "completed" ? c.json({ result: run.value ?? null, run_id: run.id }) : accepted(c, run);
  });
}
