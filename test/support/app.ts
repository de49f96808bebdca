import { listen } from "../../src/api/server.ts";
import { createApp } from "../../src/index.ts";
import { later, startRuntime, tempDir } from "./runtime.ts";
import { jsonApi } from "./service.ts";

/** The real app on a loopback port of this process, for tests that need their own tools. Options as `createRuntime`. */
export async function startApp(options = {}) {
  const workspace = options.workspace ?? tempDir();
  const runtime = await startRuntime({ ...options, workspace });
  const app = createApp(runtime);
  const { url, close } = await listen(app, "127.0.0.1", 0);
  later(close);
  return { ...jsonApi((path, init) => fetch(url + path, init)), runtime, app, url, workspace };
}

/** The data of each event in the text of a stream. */
export function eventsIn(text) {
  return [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
}
