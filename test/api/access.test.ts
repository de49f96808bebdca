import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { createApp } from "../../src/index.ts";
import { startApp } from "../support/app.ts";
import { startRuntime } from "../support/runtime.ts";
import { jsonApi } from "../support/service.ts";

describe("with no token", async () => {
  const runtime = await startRuntime();
  const app = createApp(runtime);
  const api = jsonApi((path, init) => app.request(path, init));
  const storeWith = (headers) => api.put("/v1/sessions/s/store/touched", true, { headers });

  test.each([
    [{ host: "rebound.example:8787" }, "forbidden_host"],
    [{ host: "127.0.0.1.example:8787" }, "forbidden_host"],
    [{ host: "localhost:8787", origin: "https://site.example" }, "forbidden_origin"],
    [{ host: "localhost:8787", origin: "http://localhost:3000" }, "forbidden_origin"],
    [{ host: "localhost:8787", origin: "null" }, "forbidden_origin"],
  ])("%j is refused", async (headers, code) => {
    expect(await storeWith(headers)).toMatchObject({ status: 403, body: { code } });
    expect((await api.get("/v1/sessions/s/store/touched")).status).toBe(404);
    expect((await api.get("/healthz", { headers })).status).toBe(403);
  });

  test.each([{ host: "[::1]:8787" }, { host: "127.0.0.1:8787", origin: "http://127.0.0.1:8787" }])(
    "%j passes",
    async (headers) => {
      expect((await api.get("/v1/info", { headers })).body).toMatchObject({ caller: "default", operator: true });
    },
  );

  test("another machine is refused, whatever Host it claims", async () => {
    const bindings = { incoming: { socket: { remoteAddress: "192.0.2.1" } } };
    expect((await app.request("/v1/info", {}, bindings)).status).toBe(403);
  });
});

test("a token with its share of runs in progress gets 429, and holds up no other", async () => {
  for (const name of ["ann", "bob"]) vi.stubEnv(name.toUpperCase(), `${name}-secret`);
  const tokens = ["ann", "bob"].map((name) => ({ name, env: name.toUpperCase() }));
  const api = await startApp({ tokens, limits: { runsPerToken: 1 } });
  vi.unstubAllEnvs();
  const [ann, bob] = tokens.map(({ name }) => api.as(`${name}-secret`));
  const { id } = (await ann.post("/v1/runs", { code: "await tools.echo({ ms: 60000 })", wait: false })).body;
  expect(await ann.post("/v1/runs", { code: "return 1" })).toMatchObject({
    status: 429,
    body: { code: "too_many_runs" },
  });
  expect((await ann.get("/v1/runs")).body.runs).toHaveLength(1);
  expect((await bob.post("/v1/runs", { code: "return 1" })).body.value).toBe(1);
  await ann.post(`/v1/runs/${id}/cancel`, {});
  expect((await ann.post("/v1/runs", { code: "return 1" })).body.value).toBe(1);
});

describe("with tokens", async () => {
  const secrets = {
    ANN: "ann-secret\n",
    BOB: "bob-secret",
    OPS: "ops-secret",
    READER: "reader-secret",
    CODEMODE_TOKEN: "plain",
  };
  for (const [name, secret] of Object.entries(secrets)) vi.stubEnv(name, secret);
  const api = await startApp({
    tokens: [
      { name: "ann", env: "ANN" },
      { name: "bob", env: "BOB" },
      { name: "ops", env: "OPS", operator: true },
      { name: "reader", env: "READER", profile: "reader" },
    ],
    approvals: "operator",
    profiles: { reader: { tools: ["read"] } },
    permissions: { allow: { run: true, write: true }, ask: { write: ["asked"] } },
  });
  vi.unstubAllEnvs();
  const [ann, bob, ops, reader] = ["ann", "bob", "ops", "reader"].map((name) => api.as(`${name}-secret`));

  test("a missing or wrong one is 401, and learns nothing from the open routes", async () => {
    for (const stranger of [api, api.as("ann-secre"), api.as("ann-secret2")]) {
      for (const path of ["/v1/runs", "/v1/info", "/metrics", "/v1/sessions/a%0Ab/store/c%0Ad"]) {
        const { status, headers } = await stranger.get(path);
        expect([status, headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
      }
      expect((await stranger.get("/healthz")).body).toEqual({ status: "ok" });
      expect((await stranger.get("/readyz")).status).toBe(200);
    }
    expect((await ann.get("/healthz")).body).toHaveProperty("warnings");
  });

  test("CODEMODE_TOKEN shares the local caller's sessions, and is no operator", async () => {
    await api.runtime.run({ code: "store('from', 'library')", session: "local" });
    expect((await api.as("plain").get("/v1/sessions/local/store/from")).body).toBe("library");
    expect((await api.as("plain").get("/v1/info")).body).toMatchObject({ caller: "default", operator: false });
  });

  test("one sees nothing of another's sessions, runs, events or tasks", async () => {
    const scope = { session: "work", interactive: true };
    const headers = { "idempotency-key": "same" };
    const code = "store('secret', 1); return tools.bash({ command: 'sleep 60', run_in_background: true })";
    const run = (await ann.post("/v1/runs", { code, ...scope }, { headers })).body;
    expect((await ann.get("/v1/sessions/work")).body.tasks).toMatchObject([{ ...run.value, status: "running" }]);

    for (const part of ["", "/source", "/calls", "/output", "/events"]) {
      expect((await bob.get(`/v1/runs/${run.id}${part}`)).status, part).toBe(404);
    }
    for (const act of ["cancel", "undo", "resume"]) {
      expect((await bob.post(`/v1/runs/${run.id}/${act}`, { answers: [{ id: "1", approve: true }] })).status, act).toBe(
        404,
      );
    }
    expect((await bob.post("/v1/runs", { code: "1", reuse: run.id })).status).toBe(404);
    expect((await bob.get("/v1/runs")).body.runs).toEqual([]);
    expect((await bob.get("/v1/sessions")).body.sessions).toEqual([]);
    for (const path of ["/v1/sessions/work", "/v1/sessions/work/store", "/v1/runs", "/v1/tools"]) {
      expect((await bob.get(`${path}?caller=ann`)).body.code).toBe("operator_required");
    }
    const own = (await bob.post("/v1/runs", { code: "return load('secret') ?? 'none'", ...scope }, { headers })).body;
    expect(own.value).toBe("none");
    expect((await bob.post("/v1/tools/task_stop", { args: run.value, ...scope })).body.code).toBe("not_found");
    await bob.delete("/v1/sessions/work");
    expect((await ann.get("/v1/sessions/work")).body.tasks).toMatchObject([{ status: "running" }]);
    await ann.delete("/v1/sessions/work");
  });

  test("an operator sees all, and alone may approve", async () => {
    const run = await ann.run("store('k', 1); await tools.write({ path: 'asked', content: '' })", {
      session: "asks",
      interactive: true,
    });
    const answers = [{ id: run.pending[0].id, approve: true }];
    expect((await ann.post(`/v1/runs/${run.id}/resume`, { answers })).status).toBe(403);
    expect(existsSync(join(api.workspace, "asked"))).toBe(false);
    expect((await ops.get("/v1/runs?status=waiting")).body.runs).toMatchObject([{ id: run.id, caller: "ann" }]);
    expect((await ops.post(`/v1/runs/${run.id}/resume`, { answers })).body.status).toBe("completed");
    expect((await ops.get("/v1/sessions")).body.sessions).toContainEqual(
      expect.objectContaining({ id: "asks", caller: "ann" }),
    );
    expect((await ops.get("/v1/sessions/asks/store?caller=ann")).body).toEqual({ k: 1 });
    expect((await ops.get("/v1/runs?caller=ann&session=asks")).body.runs).toMatchObject([{ id: run.id }]);
  });

  test("a token's profile cannot be widened", async () => {
    const run = await reader.run("await tools.write({ path: 'widened', content: '' })", { tools: ["write"] });
    expect(run.error.code).toBe("unknown_tool");
    expect(existsSync(join(api.workspace, "widened"))).toBe(false);
  });

  test.each([
    [{ BOB: "" }, /"bob" is read from BOB, which is not set/],
    [{ BOB: "ann-secret" }, /"ann" and "bob" have one secret/],
    [{ BOB: "two words" }, /BOB cannot be sent in a header/],
  ])("the app refuses to start with %j", ({ BOB }, message) => {
    for (const [name, secret] of Object.entries({ ...secrets, BOB })) vi.stubEnv(name, secret);
    expect(() => createApp(api.runtime)).toThrow(message);
    vi.unstubAllEnvs();
  });
});
