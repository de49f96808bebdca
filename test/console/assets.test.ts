import { Hono } from "hono";
import { expect, test } from "vitest";
import { createApp } from "../../src/index.ts";
import { startRuntime } from "../support/runtime.ts";

const app = createApp(await startRuntime());

test("the page has a strict policy, and is revalidated rather than fetched again", async () => {
  const { status, headers } = await app.request("/");
  expect(status).toBe(200);
  expect(headers.get("content-security-policy")).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(headers.get("content-security-policy")).not.toMatch(/unsafe|\*|http/);
  expect(headers.get("cache-control")).toBe("no-cache");
  expect((await app.request("/", { headers: { "if-none-match": headers.get("etag") } })).status).toBe(304);
});

test("only the bundle's own files are served, and with no token only to this machine", async () => {
  for (const name of ["..%2Findex.js", "absent.js", "constructor"])
    expect((await app.request(`/console/${name}`)).status).toBe(404);
  expect((await app.request("/", { headers: { host: "example.com" } })).status).toBe(403);
  expect(await (await app.request("/console/licences.txt")).text()).toMatch(/^preact$/m);
});

test.each(["", "/tools/codemode"])("the page finds its files when the app is mounted at '%s'", async (prefix) => {
  const outer = new Hono().route(prefix || "/", app);
  const page = `http://localhost${prefix}`;
  const links = [...(await (await outer.request(page)).text()).matchAll(/(?:href|src)="(.*?)"/g)];
  expect(links).toHaveLength(3);
  for (const [, link] of links) expect((await outer.request(new URL(link, page).href)).status).toBe(200);
});
