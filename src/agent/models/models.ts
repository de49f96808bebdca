import { setTimeout as sleep } from "node:timers/promises";
import type { ModelSettings } from "../../shared/config.ts";
import { ModelError, streamBroke } from "./errors.ts";
import { addUsage, NO_USAGE } from "./parts.ts";
import { PROVIDERS } from "./providers.ts";
import type { Endpoint, Entry, Listener, Prompt, Reply, Send } from "./types.ts";

/** The SDKs retry a request that fails, but not a stream that does. */
const STREAM_RETRY_MS = [100, 1000];
const REASONING_MODEL = /^(gpt-([5-9]|\d\d)(?!\d)|o\d|codex)/;
const ROLES = ["fast", "balanced"];

export interface Model {
  /** Marks the replies whose native part it can be sent. */
  readonly id: string;
  /** The context window, less room for the reply. */
  readonly promptTokens: number;
  /** Rejects with a `ModelError`, or with the signal's reason. */
  ask(prompt: Prompt, listener: Listener & { onRetry?(reason: string): void }): Promise<Reply>;
}

/** The model under a key of the config's `models`. Throws a `ModelError` that says what to set. */
export type Models = (role: string) => Model;

async function connect(endpoint: Endpoint): Promise<Send> {
  if (endpoint.provider === "anthropic") return (await import("./anthropic.ts")).connect(endpoint);
  const reasons = endpoint.provider === "openai" && REASONING_MODEL.test(endpoint.name);
  return (await (reasons ? import("./responses.ts") : import("./chat-completions.ts"))).connect(endpoint);
}

function endpointOf(role: string, { provider, name, baseUrl, apiKeyEnv, maxTokens }: ModelSettings): Endpoint {
  const variable = apiKeyEnv ?? PROVIDERS[provider].keyEnv;
  const apiKey = variable && process.env[variable]?.trim();
  if (variable && !apiKey) {
    const message = `The model "${role}" has no API key. Set ${variable} in the environment that codemode starts in.`;
    throw new ModelError("model_not_configured", message);
  }
  if (apiKey && !/^[!-~]+$/.test(apiKey)) {
    throw new ModelError("model_not_configured", `${variable} holds characters that no API key has. Set it again.`);
  }
  if (provider === "openai-compatible" && !baseUrl) {
    throw new ModelError("model_not_configured", `Set models.${role}.baseUrl to the server's address, ending in /v1.`);
  }
  return { provider, name, baseUrl: baseUrl ?? PROVIDERS[provider].baseUrl, apiKey, maxTokens };
}

function open(endpoint: Endpoint, contextTokens = PROVIDERS[endpoint.provider].contextTokens): Model {
  const id = `${endpoint.provider}/${endpoint.name}`;
  const own = (entry: Entry): Entry =>
    entry.role === "assistant" && entry.native?.model !== id ? { ...entry, native: undefined } : entry;
  let connecting: Promise<Send> | undefined;
  return {
    id,
    promptTokens: contextTokens - Math.min(endpoint.maxTokens ?? 32_000, contextTokens / 4),
    async ask(prompt, listener) {
      connecting ??= connect(endpoint);
      const send = await connecting;
      let wasted = NO_USAGE;
      for (let attempt = 0; ; attempt++) {
        try {
          const reply = await send({ ...prompt, entries: prompt.entries.map(own) }, listener);
          wasted = addUsage(wasted, reply.usage);
          if (reply.stop === "garbled") throw streamBroke("the model's output was malformed");
          return { ...reply, text: reply.text.toWellFormed(), usage: wasted };
        } catch (thrown) {
          listener.signal.throwIfAborted();
          // Anything else was thrown over events that the protocol does not allow.
          const error = thrown instanceof ModelError ? thrown : streamBroke(thrown);
          // Providers quote the key back in some of their errors.
          if (endpoint.apiKey && endpoint.apiKey.length >= 12) {
            error.message = error.message.replaceAll(endpoint.apiKey, "[the key]");
          }
          const delay = STREAM_RETRY_MS[attempt];
          if (error.code !== "stream_broken" || delay === undefined) throw error;
          listener.onRetry?.("The model's reply broke off.");
          await sleep(delay, undefined, { signal: listener.signal });
        }
      }
    },
  };
}

export function createModels(configured: Record<string, ModelSettings>): Models {
  const opened = new Map<string, Model>();
  return (wanted) => {
    const role = !Object.hasOwn(configured, wanted) && ROLES.includes(wanted) ? "main" : wanted;
    const settings = Object.hasOwn(configured, role) ? configured[role] : undefined;
    if (!settings) {
      const example = `"models": {"${role}": {"provider": "anthropic", "name": "${PROVIDERS.anthropic.defaults?.main}"}}`;
      const message = `No model "${role}" is configured. Add one to the file given to --config, such as ${example}.`;
      throw new ModelError("model_not_configured", message);
    }
    const model = opened.get(role) ?? open(endpointOf(role, settings), settings.contextTokens);
    opened.set(role, model);
    return model;
  };
}
