import { createHash } from "node:crypto";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { pathFolders } from "../../policy/commands/program-rule.ts";
import type { Config } from "../../shared/config.ts";
import { SetupError } from "../../shared/errors.ts";
import { isObject, type JsonObject } from "../../shared/json.ts";
import { readJsonFile } from "../../shared/json-file.ts";
import { describeIssues } from "../schema.ts";

export interface Command {
  type: "stdio";
  command: string;
  args: string[];
  /** All that the process gets. */
  env: Record<string, string>;
  cwd: string;
}

export interface Endpoint {
  type: "http" | "sse";
  url: URL;
  headers: Record<string, string>;
}

/** One bad entry in a file that other programs share must not take the other servers with it. */
type Target = Command | Endpoint | { type: "invalid"; problem: string };

export interface ServerSettings {
  name: string;
  target: Target;
  trusted: boolean;
}

const INHERITED = `HOME LANG LC_ALL LOGNAME SHELL TERM TMPDIR TZ USER NODE_EXTRA_CA_CERTS SSL_CERT_FILE
  HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy`.split(/\s+/);

/** Fingerprints of the entries through which this process was started, so that none starts itself for ever. */
const LINEAGE = "CODEMODE_MCP_LINEAGE";

const word = z.union([z.string(), z.number(), z.boolean()]).transform(String);

// Not strict: each client adds keys of its own.
const entrySchema = z.object({
  type: z.enum(["stdio", "http", "streamable-http", "streamableHttp", "sse"]).optional(),
  command: z.string().min(1).optional(),
  args: z.array(word).nullish(),
  env: z.record(z.string(), word).nullish(),
  cwd: z.string().nullish(),
  url: z.string().optional(),
  headers: z.record(z.string(), word).nullish(),
});

function expand(text: string, workspace: string): string {
  return text.replace(/\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g, (_match, name: string, fallback?: string) => {
    const set = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
    const value = name === "workspaceFolder" ? workspace : set || (fallback ?? set);
    if (value !== undefined) return value;
    throw new SetupError(`its entry needs the variable ${name}: set it, or write \${${name}:-default}`);
  });
}

function endpointOf(type: string | undefined, address: string, headers: Record<string, string>): Endpoint {
  // Neither is quoted in an error, since either may hold a key.
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol)) throw new SetupError("its url must start with http:// or https://");
  if (url.username || url.password) throw new SetupError("its url holds a password: send that in headers instead");
  const bad = Object.entries(headers).find(
    ([name, value]) => !/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t -~]/.test(value.trim()),
  );
  if (bad) throw new SetupError(`its header ${JSON.stringify(bad[0])} has a character that HTTP does not allow`);
  const sse = type === undefined ? /\/sse\/?$/.test(url.pathname) : type === "sse";
  return { type: sse ? "sse" : "http", url, headers };
}

function targetOf(entry: unknown, workspace: string): Target {
  const parsed = entrySchema.safeParse(entry, { reportInput: true });
  if (!parsed.success) throw new SetupError(describeIssues(parsed.error.issues, "its entry").slice(0, 3).join("; "));
  const { type, command, args, env, cwd, url, headers } = parsed.data;
  const fill = (text: string) => expand(text, workspace);
  const fillAll = (texts: Record<string, string> | null | undefined) =>
    Object.fromEntries(Object.entries(texts ?? {}).map(([key, text]) => [key, fill(text)]));
  if (command === undefined) {
    if (url === undefined) throw new SetupError('its entry needs a "command" or a "url"');
    return endpointOf(type, fill(url), fillAll(headers));
  }
  const fingerprint = createHash("sha256").update(JSON.stringify(parsed.data)).digest("hex").slice(0, 16);
  const lineage = process.env[LINEAGE]?.split(",") ?? [];
  if (lineage.includes(fingerprint)) throw new SetupError("it is the entry that started this process");
  const inherited = INHERITED.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]]));
  return {
    type: "stdio",
    command: fill(command),
    args: (args ?? []).map(fill),
    env: {
      ...Object.fromEntries(inherited),
      PATH: pathFolders(workspace).join(":"),
      ...fillAll(env),
      [LINEAGE]: [...lineage, fingerprint].join(","),
    },
    cwd: resolve(workspace, fill(cwd ?? ".")),
  };
}

async function readEntries(path: string): Promise<JsonObject> {
  const { value: file } = await readJsonFile(path, "MCP config");
  if (isObject(file) && Object.keys(file).length === 0) return {};
  // VS Code calls them "servers".
  const entries = isObject(file) ? (file.mcpServers ?? file.servers) : undefined;
  if (isObject(entries)) return entries;
  throw new SetupError(`${path} has no "mcpServers" object, as in {"mcpServers": {"name": {"command": "…"}}}.`);
}

/** Whether a file's entry is the one that runs `codemode mcp` on that very file. */
function servesFile(target: Target, path: string, workspace: string): boolean {
  if (target.type !== "stdio" || !target.args.includes("mcp")) return false;
  const args = target.args.flatMap((arg) => arg.split(/(?<=^--mcp-config)=/));
  const named = args.filter((_arg, index) => args[index - 1] === "--mcp-config");
  return named.some((name) => [target.cwd, workspace, dirname(path)].some((base) => resolve(base, name) === path));
}

function settingsOf(name: string, entry: unknown, workspace: string): ServerSettings | undefined {
  const flags = isObject(entry) ? entry : {};
  if (flags.disabled === true || flags.enabled === false) return undefined;
  try {
    return { name, target: targetOf(entry, workspace), trusted: flags.trusted === true };
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    return { name, target: { type: "invalid", problem: error.message }, trusted: false };
  }
}

/** The servers of the files in order, then of the config itself. A later entry replaces one of the same name. */
export async function readServers(config: Pick<Config, "mcpConfig" | "mcpServers" | "workspace">) {
  const { mcpConfig, mcpServers, workspace } = config;
  const servers = new Map<string, ServerSettings | undefined>();
  for (const path of mcpConfig) {
    for (const [name, entry] of Object.entries(await readEntries(path))) {
      const server = settingsOf(name, entry, workspace);
      if (!server || !servesFile(server.target, path, workspace)) servers.set(name, server);
    }
  }
  for (const [name, entry] of Object.entries(mcpServers)) servers.set(name, settingsOf(name, entry, workspace));
  return [...servers.values()].filter((server) => server !== undefined);
}
