// Built apart from the routes and only when asked for, to keep it out of start-up. A test holds the two together.
import { OpenAPIHono } from "@hono/zod-openapi";
import { VERSION } from "../../shared/package.ts";
import { OPERATIONS } from "./operations.ts";

const description = new OpenAPIHono();
description.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
for (const operation of OPERATIONS) description.openAPIRegistry.registerPath(operation);

export const document: object = description.getOpenAPI31Document({
  openapi: "3.1.0",
  info: {
    title: "codemode-runtime",
    version: VERSION,
    description: "Runs an AI agent's tool calls as one short, sandboxed program.",
    license: { name: "MIT" },
  },
  servers: [{ url: "." }],
  // The empty alternative is a service on loopback that has no tokens.
  security: [{ token: [] }, {}],
});
