// The server under test: the real app with codemode off, so that it offers the tools that the scenarios name.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "@hono/node-server";
import { createApp, defineTool } from "../../dist/index.js";
import { startRuntime } from "./runtime.js";

const image = {
  type: "image",
  mimeType: "image/png",
  data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
};
const resource = { type: "resource", resource: { uri: "test://resource", mimeType: "text/plain", text: "Embedded." } };

const FIXTURES = {
  test_simple_text: () => "This is a simple text response for testing.",
  test_image_content: () => image,
  test_audio_content: () => [{ type: "audio", mimeType: "audio/wav", data: "UklGRiQAAABXQVZFZm10IA==" }],
  test_embedded_resource: () => [resource],
  test_multiple_content_types: () => [{ type: "text", text: "Several kinds:" }, image, resource],
  test_error_handling: () => Promise.reject(new Error("This tool always fails.")),
  test_tool_with_progress: () => sleep(300, "Done."),
  test_logging_tool: () => "Logged nothing.",
  // These need approval, which is what makes the server ask for input.
  test_streaming_elicitation: () => "Approved.",
  test_input_required_result_elicitation: () => "Approved.",
  test_input_required_result_tampered_state: () => "Approved.",
};

const RICH_SCHEMA = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  $defs: {
    address: {
      $anchor: "addressDef",
      type: "object",
      properties: { street: { type: "string" }, city: { type: "string" } },
    },
  },
  properties: {
    name: { type: "string" },
    address: { $ref: "#/$defs/address" },
    contactMethod: { type: "string", enum: ["phone", "email"] },
    phone: { type: "string" },
    email: { type: "string" },
  },
  allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
  if: { properties: { contactMethod: { const: "phone" } }, required: ["contactMethod"] },
  // biome-ignore lint/suspicious/noThenProperty: a keyword of JSON Schema
  then: { required: ["phone"] },
  else: { required: ["email"] },
  additionalProperties: false,
};

export async function startServer() {
  const fixture = (name, run, input = { type: "object" }) => defineTool({ name, description: name, input, run });
  const runtime = await startRuntime({
    codemode: { enabled: false },
    permissions: { ask: { tool: ["test_input_required_*", "test_streaming_elicitation"] } },
    tools: [
      ...Object.entries(FIXTURES).map(([name, run]) => fixture(name, run)),
      fixture("json_schema_2020_12_tool", () => "Valid.", RICH_SCHEMA),
    ],
  });
  const server = serve({
    fetch: createApp(runtime).fetch,
    hostname: "127.0.0.1",
    port: 0,
    overrideGlobalObjects: false,
  });
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/mcp`,
    async close() {
      await runtime.close();
      server.close().closeAllConnections();
    },
  };
}
