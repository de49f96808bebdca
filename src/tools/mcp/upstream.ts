import type { CallToolResult } from "@modelcontextprotocol/client";
import { messageOf } from "../../shared/errors.ts";
import type { JsonObject } from "../../shared/json.ts";
import type { Log } from "../../shared/log.ts";
import type { Connection } from "./connection.ts";
import { ConnectionFailure } from "./failure.ts";
import type { ListedTool, Listing } from "./listing.ts";
import type { ServerSettings } from "./settings.ts";
import { waitAtMost } from "./wait.ts";

/** How long a call waits for a server that is connecting. */
export const CALL_WAIT_MS = 20_000;
const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 300_000;
/** A connection that lasted this long was sound, and the waits between retries start again. */
const STABLE_MS = 30_000;

export interface UpstreamOptions {
  log: Log;
  messageBytes: number;
  /** Called only when the list differs from the last one. */
  onTools(tools: ListedTool[]): void;
}

/** One configured server, through all its restarts. Its last list of tools stands while it is down. */
export class Upstream {
  readonly name: string;
  readonly #settings: ServerSettings;
  readonly #options: UpstreamOptions;
  readonly #closing = new AbortController();
  /** The one in use, and those that are finishing their calls. */
  readonly #open = new Set<Connection>();
  #connection: Connection | undefined;
  #connecting: Promise<void> | undefined;
  #relisting: Promise<void> | undefined;
  #stale = false;
  #listing: Listing = { tools: [], problems: [] };
  #failure: string | undefined;
  #retryMs = FIRST_RETRY_MS;
  #retry: NodeJS.Timeout | undefined;

  constructor(settings: ServerSettings, options: UpstreamOptions) {
    this.name = settings.name;
    this.#settings = settings;
    this.#options = options;
  }

  /** Resolves, and never rejects, once it is connected or this attempt has failed. */
  connect(): Promise<void> | undefined {
    if (this.#connection || this.#closing.signal.aborted) return undefined;
    clearTimeout(this.#retry);
    this.#connecting ??= this.#attempt()
      .catch((error) => this.#fail(error))
      .finally(() => {
        this.#connecting = undefined;
      });
    return this.#connecting;
  }

  /** The reading of a changed list, if one is under way. */
  get relisting(): Promise<void> | undefined {
    return this.#relisting;
  }

  /** Why it cannot take a call now. */
  get obstacle(): ConnectionFailure | undefined {
    return this.#connection ? undefined : new ConnectionFailure("not_sent", this.#failure ?? "it is still connecting");
  }

  async call(tool: ListedTool, args: JsonObject, signal: AbortSignal): Promise<CallToolResult> {
    const connecting = this.connect();
    if (connecting) await waitAtMost(connecting, CALL_WAIT_MS, signal);
    signal.throwIfAborted();
    if (!this.#connection) throw this.obstacle;
    return this.#connection.call(tool, args, signal);
  }

  health() {
    const { tools, problems } = this.#listing;
    const down = this.#failure === undefined ? "connecting" : "failed";
    return {
      status: this.#connection ? "connected" : down,
      tools: tools.length,
      protocol: this.#connection?.protocol,
      error: this.#failure,
      problems: problems.slice(0, 20),
    };
  }

  async close(): Promise<void> {
    this.#closing.abort();
    clearTimeout(this.#retry);
    await Promise.all([this.#connecting, ...[...this.#open].map((connection) => connection.close())]);
  }

  async #attempt(): Promise<void> {
    const { target } = this.#settings;
    if (target.type === "invalid") throw new ConnectionFailure("not_sent", target.problem);
    const { Connection } = await import("./connection.ts");
    const { messageBytes } = this.#options;
    const { signal } = this.#closing;
    const connection = await Connection.open(target, { messageBytes, signal, onToolsChanged: () => this.#relist() });
    this.#open.add(connection);
    try {
      signal.throwIfAborted();
      this.#stale = false;
      this.#adopt(await connection.list());
    } catch (error) {
      await this.#retire(connection);
      throw error;
    }
    this.#connection = connection;
    this.#failure = undefined;
    if (this.#stale) this.#relist();
    const since = Date.now();
    void connection.lost.then((failure) => {
      this.#connection = undefined;
      if (Date.now() - since > STABLE_MS) this.#retryMs = FIRST_RETRY_MS;
      this.#fail(failure);
      return this.#retire(connection);
    });
  }

  async #retire(connection: Connection): Promise<void> {
    await connection.retire();
    this.#open.delete(connection);
  }

  #fail(error: unknown): void {
    if (this.#closing.signal.aborted) return;
    const reason = messageOf(error);
    const stderr = error instanceof ConnectionFailure ? error.stderr : undefined;
    if (reason !== this.#failure)
      this.#options.log.warn({ server: this.name, stderr }, describeOutage(this.name, reason));
    this.#failure = reason;
    if (this.#settings.target.type === "invalid") return;
    this.#retry = setTimeout(() => this.connect(), this.#retryMs).unref();
    this.#retryMs = Math.min(2 * this.#retryMs, LAST_RETRY_MS);
  }

  /** Any number of notices during one reading lead to one more. */
  #relist(): void {
    this.#stale = true;
    this.#relisting ??= this.#relistWhileStale().finally(() => {
      this.#relisting = undefined;
    });
  }

  async #relistWhileStale(): Promise<void> {
    while (this.#stale && this.#connection) {
      this.#stale = false;
      try {
        this.#adopt(await this.#connection.list());
      } catch (error) {
        if (!this.#connection || this.#closing.signal.aborted) return;
        this.#options.log.warn({ server: this.name }, `Cannot read the tools of ${this.name}: ${messageOf(error)}`);
      }
    }
  }

  #adopt(listing: Listing): void {
    if (JSON.stringify(listing) === JSON.stringify(this.#listing)) return;
    this.#listing = listing;
    for (const problem of this.health().problems) {
      this.#options.log.warn({ server: this.name }, describeProblem(this.name, problem));
    }
    this.#options.onTools(listing.tools);
  }
}

export const describeOutage = (server: string, reason: string) => `The MCP server ${server} is unavailable: ${reason}.`;

export const describeProblem = (server: string, problem: string) => `MCP server ${server}: ${problem}`;
