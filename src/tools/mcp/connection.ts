// Loaded only when a server is configured: it brings in the SDK.
import { setTimeout as sleep } from "node:timers/promises";
import {
  type CallToolResult,
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import type { JsonObject } from "../../shared/json.ts";
import { VERSION } from "../../shared/package.ts";
import { classify } from "./classify.ts";
import { ConnectionFailure, type TransportState } from "./failure.ts";
import { type ListedTool, type Listing, listTools } from "./listing.ts";
import type { Command, Endpoint } from "./settings.ts";
import { CommandTransport } from "./stdio-transport.ts";

/** The first start of a server through npx or uvx includes its download. */
const CONNECT_MS = 120_000;
const LIST_MS = 60_000;
const LEAVE_MS = 500;
/** The longest that a timer can be. A call's real deadline is its run's, which arrives as an abort. */
const FOR_EVER_MS = 2 ** 31 - 1;

interface Link {
  transport: Transport;
  state: TransportState;
  /** Tells the server that its session is over. */
  leave?(): Promise<void>;
  release?(): Promise<void>;
}

export interface ConnectOptions {
  messageBytes: number;
  /** Aborts the attempt. */
  signal: AbortSignal;
  onToolsChanged(): void;
}

type Mode = "legacy" | "auto";

async function linkTo(target: Command | Endpoint, messageBytes: number): Promise<Link> {
  if (target.type !== "stdio") return (await import("./http-transport.ts")).httpTransport(target, messageBytes);
  const transport = new CommandTransport(target, messageBytes);
  return { transport, state: transport };
}

/** One life of a server's process, or one session with it. It is never opened again. */
export class Connection {
  /** Resolves when it can take no more calls. */
  readonly lost: Promise<ConnectionFailure>;
  readonly #lose: (failure: ConnectionFailure) => void;
  readonly #client: Client;
  readonly #link: Link;
  readonly #calls = new Set<Promise<unknown>>();
  /** Whether the latest call began beside another. */
  #shared = false;
  #closed: Promise<void> | undefined;

  /**
   * A command gets the older handshake first, since some old servers crash or fall silent at the newer one.
   * Whichever is tried first, a server that refuses it gets the other.
   */
  static async open(target: Command | Endpoint, options: ConnectOptions): Promise<Connection> {
    const attempt = async (mode: Mode) => {
      return new Connection(await linkTo(target, options.messageBytes), mode, options).#connect(options.signal);
    };
    const [first, second]: [Mode, Mode] = target.type === "http" ? ["auto", "legacy"] : ["legacy", "auto"];
    try {
      return await attempt(first);
    } catch (error) {
      if (error instanceof ConnectionFailure && refusesHandshake(error.cause)) return attempt(second);
      throw error;
    }
  }

  private constructor(link: Link, mode: Mode, { onToolsChanged }: ConnectOptions) {
    const { promise, resolve } = Promise.withResolvers<ConnectionFailure>();
    this.lost = promise;
    this.#lose = resolve;
    this.#link = link;
    this.#client = new Client(
      { name: "codemode-runtime", version: VERSION },
      {
        versionNegotiation: { mode },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: onToolsChanged } },
        // Its warnings repeat what is reported as a server's problems.
        logger: {},
      },
    );
    this.#client.onclose = () => this.#lose(this.#failure(new Error("the connection closed")));
  }

  get protocol(): string | undefined {
    return this.#client.getNegotiatedProtocolVersion();
  }

  async #connect(signal: AbortSignal): Promise<this> {
    signal.throwIfAborted();
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(CONNECT_MS)]);
    // Not every step of the SDK's handshake heeds a signal.
    const stopped = Promise.withResolvers<never>();
    const stop = () => stopped.reject(new Error(`it did not answer within ${CONNECT_MS / 1000} s`));
    deadline.addEventListener("abort", stop);
    try {
      await Promise.race([this.#client.connect(this.#link.transport, { timeout: CONNECT_MS }), stopped.promise]);
    } catch (error) {
      const failure = this.#failure(error);
      await this.close();
      throw failure;
    } finally {
      deadline.removeEventListener("abort", stop);
    }
    // Without that stream, a change to the list would go unseen.
    void this.#client.autoOpenedSubscription?.closed.then(() => {
      if (!(this.#link.transport instanceof CommandTransport)) this.#lose(this.#failure(new Error("it hung up")));
    });
    return this;
  }

  async list(): Promise<Listing> {
    try {
      return await listTools(this.#client, { timeout: LIST_MS, signal: AbortSignal.timeout(LIST_MS) });
    } catch (error) {
      throw this.#failure(error);
    }
  }

  /** Rejects with a ConnectionFailure, or with the signal's reason. A call is never sent twice. */
  async call({ name, inputSchema }: ListedTool, args: JsonObject, signal: AbortSignal): Promise<CallToolResult> {
    // With no output schema, the SDK leaves the result unchecked: by now the effect has happened, so it is wanted.
    const toolDefinition = { name, inputSchema } as Tool;
    const reply = this.#client.callTool({ name, arguments: args }, { signal, timeout: FOR_EVER_MS, toolDefinition });
    this.#shared = this.#calls.size > 0;
    this.#calls.add(reply);
    try {
      return await reply;
    } catch (error) {
      signal.throwIfAborted();
      const failure = this.#failure(error);
      if (failure.fatal) this.#lose(failure);
      throw failure;
    } finally {
      this.#calls.delete(reply);
    }
  }

  /** Lets the calls in flight end first. */
  async retire(): Promise<void> {
    await Promise.allSettled(this.#calls);
    await this.close();
  }

  close(): Promise<void> {
    this.#closed ??= (async () => {
      await Promise.race([this.#link.leave?.().catch(() => {}), sleep(LEAVE_MS, undefined, { ref: false })]);
      await Promise.allSettled([this.#client.close(), this.#link.transport.close()]);
      await this.#link.release?.();
    })();
    return this.#closed;
  }

  #failure(error: unknown): ConnectionFailure {
    const { state } = this.#link;
    // Of several calls that a huge message ended, none can be told to have been its cause.
    return classify(error, {
      ending: state.ending,
      stderr: state.stderr,
      overflowed: state.overflowed && !this.#shared,
    });
  }
}

function refusesHandshake(error: unknown): boolean {
  if (error instanceof ProtocolError) return true;
  if (!(error instanceof SdkError) || error.code !== SdkErrorCode.EraNegotiationFailed) return false;
  // Otherwise the server was not reached at all.
  return error instanceof SdkHttpError || !(error.cause instanceof TypeError);
}
