import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { later, tempDir } from "./runtime.ts";

export const BIN = fileURLToPath(new URL("../../bin/codemode.js", import.meta.url));

/** This process's environment without what would configure the product, and with a state directory of its own. */
export function cleanEnv(extra = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^CODEMODE_|_API_KEY$/.test(name));
  return { ...Object.fromEntries(inherited), XDG_STATE_HOME: tempDir(), ...extra };
}

/**
 * Starts a process that is killed after the test. `stdout` and `stderr` grow as it writes, and `exited` resolves to
 * `{code, signal, stdout, stderr}`.
 */
export function launch(program, args, { env = {}, cwd = tempDir() } = {}) {
  const child = spawn(program, args, { cwd, env: cleanEnv(env) });
  const handle = {
    child,
    stdout: "",
    stderr: "",
    exited: once(child, "close").then(([code, signal]) => ({
      code,
      signal,
      stdout: handle.stdout,
      stderr: handle.stderr,
    })),
  };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      handle[name] += text;
    });
  }
  child.stdin.on("error", () => {});
  later(async () => {
    child.kill("SIGKILL");
    await handle.exited;
  });
  return handle;
}

/** Runs the real command to its end: `{code, signal, stdout, stderr}`. Options: `cwd`, `env`, `input`. */
export function codemode(args, options = {}) {
  const { child, exited } = launch(process.execPath, [BIN, ...args], options);
  child.stdin.end(options.input);
  return exited;
}

/** Requests through `send`, with JSON both ways: `{status, headers, body}`. A string or bytes are sent as they are. */
export function jsonApi(send, token = undefined) {
  async function request(method, path, body = undefined, { headers = {}, ...init } = {}) {
    const response = await send(path, {
      method,
      body: body === undefined || typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
      headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }), ...headers },
      ...init,
    });
    const isJson = response.headers.get("content-type")?.includes("json");
    return {
      status: response.status,
      headers: response.headers,
      body: await (isJson ? response.json() : response.text()),
    };
  }
  return {
    request,
    get: (path, init = {}) => request("GET", path, undefined, init),
    post: (path, body = undefined, init = {}) => request("POST", path, body, init),
    put: (path, body = undefined, init = {}) => request("PUT", path, body, init),
    delete: (path, init = {}) => request("DELETE", path, undefined, init),
    /** The body of the reply to `POST /v1/runs`. */
    run: async (code, fields = {}) => (await request("POST", "/v1/runs", { code, ...fields })).body,
    /** The same requests with another token. */
    as: (other) => jsonApi(send, other),
  };
}

/**
 * Starts `codemode serve` on a free port, and kills it after the test (or the file, outside a test).
 * Options: `args`, `config` (an object), `env`, `workspace`, `dataDir`, `token` (sent with each request).
 */
export async function startService(options = {}) {
  const { args = [], config, env = {}, workspace = tempDir(), dataDir = tempDir(), token } = options;
  const flags = ["--port=0", "--workspace", workspace, "--data-dir", dataDir];
  if (config) flags.push("--config", join(tempDir({ "config.json": JSON.stringify(config) }), "config.json"));
  const service = launch(process.execPath, [BIN, "serve", ...flags, ...args], { env });
  const url = await new Promise((resolve, reject) => {
    service.child.stdout.on("data", () => {
      const found = /^listening on (\S+)\n/.exec(service.stdout);
      if (found) resolve(found[1]);
    });
    service.exited.then(({ stderr }) => reject(new Error(`The service did not start:\n${stderr}`)));
  });
  return Object.assign(service, {
    ...jsonApi((path, init) => fetch(url + path, init), token ?? env.CODEMODE_TOKEN),
    url,
    workspace,
    dataDir,
    /** Resolves as `exited` does. */
    stop(signal = "SIGTERM") {
      service.child.kill(signal);
      return service.exited;
    },
  });
}

function processes() {
  return readdirSync("/proc").flatMap((name) => {
    if (!/^\d+$/.test(name)) return [];
    try {
      const stat = readFileSync(`/proc/${name}/stat`, "utf8");
      const [state, parent] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      return state === "Z" ? [] : [{ pid: Number(name), parent: Number(parent) }];
    } catch {
      return [];
    }
  });
}

/** The ids of all live processes below one. Linux only. */
export function descendantsOf(pid, all = processes()) {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child.pid, ...descendantsOf(child.pid, all)]);
}

/** Those of the ids whose process is still there. Linux only. */
export function stillRunning(pids) {
  return processes().flatMap(({ pid }) => (pids.includes(pid) ? [pid] : []));
}
