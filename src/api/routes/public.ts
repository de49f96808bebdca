import type { Core } from "../../runtime/types.ts";
import { Refusal } from "../../shared/errors.ts";
import { VERSION } from "../../shared/package.ts";
import type { Identify } from "../access.ts";
import type { Api } from "../env.ts";

/** The routes that need no token. Each still calls `identify`, for the Host and Origin checks. */
export function mountPublic(app: Api, core: Core, identify: Identify): void {
  app.get("/healthz", (c) => {
    // Warnings and the names of servers describe the set-up, so a bare probe learns only that the process is alive.
    if (!identify(c)) return c.json({ status: "ok" });
    const { details, ...health } = core.health();
    return c.json({ status: "ok", version: VERSION, ...health, ...details });
  });

  app.get("/readyz", async (c) => {
    identify(c);
    if (!core.health().accepting) throw new Refusal(503, "shutting_down", "The service is stopping.");
    await core.store.ping().catch((cause: unknown) => {
      throw new Refusal(503, "database_unavailable", "The database does not answer.", { cause });
    });
    return c.json({ status: "ready" });
  });

  app.get("/openapi.json", async (c) => {
    identify(c);
    const { document } = await import("../openapi/document.ts");
    return c.json(document);
  });
}
