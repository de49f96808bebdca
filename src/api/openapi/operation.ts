import type { RouteConfig } from "@hono/zod-openapi";
import { z } from "zod";
import { problem } from "./service-shapes.ts";

/** Schemas by media type. A bare schema is JSON. */
type Content = z.ZodType | Record<string, z.ZodType>;

interface Details {
  query?: z.ZodObject;
  headers?: z.ZodObject;
  body?: Content;
  /** By status: what the reply means, and its content if it has any. */
  replies: Record<number, [description: string, content?: Content]>;
  /** It needs no token. */
  open?: boolean;
}

function contentOf(content: Content) {
  const types = content instanceof z.ZodType ? { "application/json": content } : content;
  return Object.fromEntries(Object.entries(types).map(([type, schema]) => [type, { schema }]));
}

/** `route` is a method and a path, as in "get /v1/runs/{id}". */
export function operation(operationId: string, route: string, summary: string, details: Details): RouteConfig {
  const [method, path] = route.split(" ") as [RouteConfig["method"], string];
  const { query, headers, body, replies, open } = details;
  const params = z.object(Object.fromEntries((path.match(/(?<={)\w+/g) ?? []).map((name) => [name, z.string()])));
  const responses = Object.entries(replies).map(([status, [description, content]]) => [
    status,
    { description, ...(content && { content: contentOf(content) }) },
  ]);
  return {
    operationId,
    method,
    path,
    summary,
    tags: [/^\/v1\/(runs|tools|sessions)/.exec(path)?.[1] ?? "service"],
    ...(open && { security: [] }),
    request: { params, query, headers, body: body && { required: true, content: contentOf(body) } },
    responses: {
      ...Object.fromEntries(responses),
      default: { description: "A refusal or a failure.", content: contentOf({ "application/problem+json": problem }) },
    },
  };
}

export const startHeaders = z.object({
  "Idempotency-Key": z
    .string()
    .optional()
    .describe("A retry gets the first request's run, and hanging up does not cancel."),
  traceparent: z.string().optional().describe("The W3C trace context that the run's span continues."),
});
