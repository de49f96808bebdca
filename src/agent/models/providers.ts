import type { ModelSettings } from "../../shared/config.ts";

interface Provider {
  keyEnv?: string;
  baseUrl?: string;
  /** Cautious: a window set too small only drops old tool results sooner. */
  contextTokens: number;
  /** What `codemode agent` uses when the config names no model. */
  defaults?: Record<string, string>;
}

export const PROVIDERS: Record<ModelSettings["provider"], Provider> = {
  anthropic: {
    keyEnv: "ANTHROPIC_API_KEY",
    contextTokens: 200_000,
    defaults: { main: "claude-opus-5-6", balanced: "claude-sonnet-5-6", fast: "claude-haiku-5-5" },
  },
  openai: {
    keyEnv: "OPENAI_API_KEY",
    contextTokens: 200_000,
    defaults: { main: "gpt-6.2-sol", balanced: "gpt-6.1-terra", fast: "gpt-6-luna" },
  },
  gemini: {
    keyEnv: "GEMINI_API_KEY",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai/",
    contextTokens: 1_000_000,
    defaults: { main: "gemini-3.8-flash" },
  },
  "openai-compatible": { contextTokens: 128_000 },
};

/** The default models of the first provider whose key is set. */
export function modelsFromEnvironment(): Record<string, ModelSettings> | undefined {
  for (const provider of Object.keys(PROVIDERS) as ModelSettings["provider"][]) {
    const { keyEnv: apiKeyEnv, defaults } = PROVIDERS[provider];
    if (!apiKeyEnv || !defaults || !process.env[apiKeyEnv]?.trim()) continue;
    return Object.fromEntries(Object.entries(defaults).map(([role, name]) => [role, { provider, name, apiKeyEnv }]));
  }
  return undefined;
}
