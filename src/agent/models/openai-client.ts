import { OpenAI } from "openai";
import type { Endpoint } from "./types.ts";

export function openaiClient({ provider, baseUrl, apiKey }: Endpoint): OpenAI {
  return new OpenAI({
    baseURL: baseUrl,
    logLevel: "off",
    // The SDK insists on a key, and would otherwise send OPENAI_API_KEY to whichever server this is.
    apiKey: apiKey ?? "unused",
    ...(apiKey === undefined && { defaultHeaders: { Authorization: null } }),
    ...(provider !== "openai" && { organization: null, project: null, adminAPIKey: null }),
  });
}
