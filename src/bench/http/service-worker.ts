import { createApp } from "../../api/app.ts";
import { listen } from "../../api/server.ts";
import { createRuntime, type RuntimeOptions } from "../../library.ts";
import type { Permissions } from "../../shared/config.ts";
import { keepHeapSmall } from "../../shared/heap.ts";
import { createLogger } from "../../telemetry/logger.ts";
import { shippedOptions } from "../contestants/ours.ts";
import { benchTools } from "../contestants/tools.ts";

export async function serve(options: RuntimeOptions) {
  keepHeapSmall();
  const runtime = await createRuntime({ ...options, service: true, log: createLogger("info") });
  const listener = await listen(createApp(runtime), "127.0.0.1", 0);
  return { url: () => listener.url, close: () => runtime.close().finally(listener.close) };
}

/** What `codemode serve` runs, its log included, with the harness's tools and hook. */
export function open({ folder, permissions }: { folder: string; permissions?: Permissions }) {
  return serve({ ...shippedOptions(folder, benchTools()), permissions });
}
