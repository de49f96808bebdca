import { z } from "zod";
import { callRequest, resumeRequest, runRequest, sessionSettings } from "../../runtime/requests.ts";
import * as queries from "../queries.ts";
import { operation, startHeaders } from "./operation.ts";
import { callPage, run, runEvent, runPage, undoResult } from "./run-shapes.ts";
import { health, info, session, sessionPage, toolListing } from "./service-shapes.ts";
import { anyObject, text } from "./shape.ts";
import { turnOperations } from "./turns.ts";

const request = runRequest.meta({ id: "RunRequest" });
const runReplies: Record<number, [string, typeof run]> = {
  200: ["The run has ended, however it did, or is waiting.", run],
  202: ["The run is on record, and goes on.", run],
};

const runs = [
  operation("startRun", "post /v1/runs", "Run a program", {
    query: queries.startQuery,
    headers: startHeaders,
    body: { "application/json": request, "text/javascript": text, "text/typescript": text },
    replies: runReplies,
  }),
  operation("listRuns", "get /v1/runs", "List runs, newest first", {
    query: queries.runsQuery,
    replies: { 200: ["A page of runs.", runPage] },
  }),
  operation("getRun", "get /v1/runs/{id}", "Read a run", {
    query: queries.runQuery,
    replies: { ...runReplies, 200: ["The run.", run] },
  }),
  operation("getRunSource", "get /v1/runs/{id}/source", "Read what a run was asked to do", {
    replies: { 200: ["The request.", z.union([request, callRequest])] },
  }),
  operation("listCalls", "get /v1/runs/{id}/calls", "List a run's calls", {
    query: queries.callsQuery,
    replies: { 200: ["A page of calls.", callPage] },
  }),
  operation("getRunOutput", "get /v1/runs/{id}/output", "Read a run's uncut output", {
    replies: { 200: ["The output.", { "text/plain": text }] },
  }),
  operation("followRun", "get /v1/runs/{id}/events", "Follow a run's events", {
    query: queries.eventsQuery,
    headers: z.object({ "Last-Event-ID": text.optional() }),
    replies: {
      200: ["Server-sent events up to `end`. The schema is of each one's data.", { "text/event-stream": runEvent }],
    },
  }),
  operation("resumeRun", "post /v1/runs/{id}/resume", "Answer what a run waits for", {
    headers: z.object({ "Idempotency-Key": text.optional().describe("With any key, hanging up does not cancel.") }),
    body: resumeRequest,
    replies: runReplies,
  }),
  operation("cancelRun", "post /v1/runs/{id}/cancel", "Cancel a run", { replies: { 200: ["The ended run.", run] } }),
  operation("undoRun", "post /v1/runs/{id}/undo", "Restore the files that a run changed", {
    replies: { 200: ["What was restored, and what could not be.", undoResult] },
  }),
];

const tools = [
  operation("listTools", "get /v1/tools", "List the granted tools", {
    query: queries.toolsQuery,
    replies: { 200: ["The tools.", toolListing] },
  }),
  operation("callTool", "post /v1/tools/{name}", "Call one tool, with no program", {
    headers: startHeaders,
    body: callRequest.omit({ tool: true }),
    replies: {
      200: ["The tool's result.", z.object({ result: z.unknown(), run_id: text })],
      202: ["The call waits for an answer: resume its run.", run],
    },
  }),
];

const sessions = [
  operation("listSessions", "get /v1/sessions", "List sessions", {
    query: queries.sessionsQuery,
    replies: { 200: ["A page of sessions.", sessionPage] },
  }),
  operation("getSession", "get /v1/sessions/{id}", "Read a session, with its plan and tasks", {
    query: queries.sessionQuery,
    replies: { 200: ["The session.", session] },
  }),
  operation("putSession", "put /v1/sessions/{id}", "Create a session, or replace its settings", {
    query: queries.sessionQuery,
    body: sessionSettings,
    replies: { 200: ["The session.", session] },
  }),
  operation("deleteSession", "delete /v1/sessions/{id}", "Delete a session and all that it holds", {
    query: queries.sessionQuery,
    replies: { 204: ["It is gone."] },
  }),
];

const store = [
  {
    name: "Store",
    path: "/v1/sessions/{id}/store",
    what: "a session's whole store",
    schema: anyObject,
    query: queries.storeQuery,
  },
  {
    name: "Value",
    path: "/v1/sessions/{id}/store/{key}",
    what: "a stored value",
    schema: z.unknown(),
    query: queries.sessionQuery,
  },
].flatMap(({ name, path, what, schema, query }) => [
  operation(`get${name}`, `get ${path}`, `Read ${what}`, { query, replies: { 200: ["It, as JSON.", schema] } }),
  operation(`put${name}`, `put ${path}`, `Replace ${what}`, {
    query,
    body: schema,
    replies: { 204: ["It is stored."] },
  }),
  operation(`delete${name}`, `delete ${path}`, `Delete ${what}`, { query, replies: { 204: ["It is gone."] } }),
]);

const service = [
  operation("mcp", "post /mcp", "The MCP server, over Streamable HTTP", {
    query: queries.mcpQuery,
    body: anyObject,
    replies: {
      200: [
        "JSON-RPC, as the Model Context Protocol defines it.",
        { "application/json": anyObject, "text/event-stream": anyObject },
      ],
      202: ["A notification was accepted."],
    },
  }),
  operation("getInfo", "get /v1/info", "Describe the service and the caller", {
    replies: { 200: ["The facts.", info] },
  }),
  operation("getHealth", "get /healthz", "Liveness", {
    open: true,
    replies: { 200: ["The process is alive. All but `status` needs a token, where there are tokens.", health] },
  }),
  operation("getReadiness", "get /readyz", "Readiness", {
    open: true,
    replies: { 200: ["It takes work.", z.object({ status: z.literal("ready") })] },
  }),
  operation("getMetrics", "get /metrics", "Prometheus metrics", {
    replies: { 200: ["The metrics.", { "text/plain": text }] },
  }),
  operation("getOpenApi", "get /openapi.json", "This document", {
    open: true,
    replies: { 200: ["OpenAPI 3.1.", anyObject] },
  }),
];

export const OPERATIONS = [...runs, ...tools, ...sessions, ...turnOperations, ...store, ...service];
