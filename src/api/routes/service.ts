import type { Core } from "../../runtime/types.ts";
import type { ServiceInfo } from "../../shared/api.ts";
import { VERSION } from "../../shared/package.ts";
import { collectMetrics } from "../../telemetry/metrics.ts";
import type { Api } from "../env.ts";

export function mountService(app: Api, core: Core): void {
  const metrics = collectMetrics(core);

  app.get("/metrics", async (c) => c.body(await metrics.metrics(), 200, { "Content-Type": metrics.contentType }));

  app.get("/v1/info", (c) => {
    const { name, operator, profile } = c.get("caller");
    const { workspace, profiles, models, codemode, approvals } = core.config;
    const { warnings, details } = core.health();
    return c.json({
      version: VERSION,
      caller: name,
      operator,
      profile,
      may_approve: operator || approvals === "caller",
      workspace,
      profiles: Object.keys(profiles),
      models: Object.keys(models),
      codemode_enabled: codemode.enabled,
      commands_confined: details.commands_confined === true,
      warnings,
    } satisfies ServiceInfo);
  });
}
