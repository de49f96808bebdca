import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { Refusal } from "../../shared/errors.ts";
import { packagePath } from "../../shared/package.ts";
import type { Identify } from "../access.ts";
import type { Api, ApiContext } from "../env.ts";

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  // A page that could frame the console could trick a click on Approve.
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

type Assets = Map<string, { text: string; etag: string }>;

async function readAssets(): Promise<Assets> {
  const folder = packagePath("dist/console");
  const assets: Assets = new Map();
  for (const name of await readdir(folder)) {
    const text = await readFile(join(folder, name), "utf8");
    assets.set(name, { text, etag: `"${createHash("sha256").update(text).digest("base64url").slice(0, 22)}"` });
  }
  return assets;
}

/** The page holds no data, so it needs no token: it asks for one, and sends it to the API. */
export function mountConsole(app: Api, identify: Identify): void {
  let assets: Assets | undefined;

  async function send(c: ApiContext, name: string, adapt = (text: string) => text): Promise<Response> {
    identify(c);
    assets ??= await readAssets();
    const asset = assets.get(name);
    if (!asset) throw new Refusal(404, "route_not_found", "The console has no such file. Reload the page.");
    const headers = {
      "Content-Type": `${TYPES[extname(name)] ?? "text/plain"}; charset=utf-8`,
      "Content-Security-Policy": POLICY,
      "X-Content-Type-Options": "nosniff",
      "Referrer-Policy": "no-referrer",
      // A chunk's name holds the hash of its content.
      "Cache-Control": name.startsWith("chunk-") ? "public, max-age=31536000, immutable" : "no-cache",
      ETag: asset.etag,
    };
    if (c.req.header("if-none-match")?.includes(asset.etag)) return c.body(null, 304, headers);
    return c.body(adapt(asset.text), 200, headers);
  }

  app.get("/", (c) => {
    // An embedder's prefix has no final slash, so relative addresses must repeat its last segment.
    const last = /[\w.~%-]*$/.exec(c.req.path)?.[0];
    return send(c, "index.html", (html) => (last ? html.replaceAll('"console/', `"${last}/console/`) : html));
  });
  app.get("/console/:name", (c) => send(c, c.req.param("name")));
}
