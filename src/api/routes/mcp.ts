import type { Core } from "../../runtime/types.ts";
import { Refusal } from "../../shared/errors.ts";
import { readJson } from "../body.ts";
import type { Api, ApiContext } from "../env.ts";
import type { McpEndpoint } from "../mcp/http.ts";
import { mcpQuery, readQuery } from "../queries.ts";

export function mountMcp(app: Api, core: Core): void {
  let endpoint: Promise<McpEndpoint> | undefined;

  async function serve(c: ApiContext): Promise<Response> {
    const caller = c.get("caller");
    const scope = readQuery(c, mcpQuery);
    // An unknown profile is refused here, where the client shows it as a failure to connect.
    await core.scope(caller, scope);
    const body = c.req.method === "POST" ? ((await readJson(c, core.config.limits)) ?? null) : undefined;
    endpoint ??= import("../mcp/http.ts").then(({ createMcpEndpoint }) => createMcpEndpoint(core));
    return (await endpoint)(c.req.raw, { caller, scope }, body);
  }

  app.on(["GET", "POST", "DELETE"], "/mcp", (c) =>
    serve(c).catch((error: unknown) => {
      if (!(error instanceof Refusal) || error.code !== "invalid_json") throw error;
      return c.json({ jsonrpc: "2.0", id: null, error: { code: -32_700, message: error.message } }, 400);
    }),
  );
}
