import type { TurnErrorCode } from "../../shared/agent-api.ts";
import { messageOf } from "../../shared/errors.ts";

export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly code: TurnErrorCode;

  constructor(code: TurnErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** The error and the one at the bottom of its causes: "Connection error." alone helps nobody. */
function explain(error: unknown): string {
  let root = error;
  for (let depth = 0; depth < 5 && root instanceof Error && root.cause; depth++) root = root.cause;
  return (root === error ? messageOf(error) : `${messageOf(error)} (${messageOf(root)})`).slice(0, 1000);
}

/** For a request that the SDK, with its own retries, could not get a stream for. Both SDKs give `status`. */
function requestFailed(error: unknown): ModelError {
  const { status, code } = error as { status?: number; code?: unknown };
  const said = explain(error);
  if (status === 401 || status === 403) {
    return new ModelError("model_unauthorized", `The provider refused the API key. Check the key. It said: ${said}`);
  }
  if (status === 429 || status === 402) {
    const remedy = "Wait, or check the account's quota, then send another message to go on.";
    return new ModelError("model_rate_limited", `The provider is limiting this key. ${remedy} It said: ${said}`);
  }
  if (status === 404) {
    const remedy = "Check its provider, name and baseUrl in the config.";
    return new ModelError("model_not_configured", `The provider has no such model. ${remedy} It said: ${said}`);
  }
  if (status === 413 || code === "context_length_exceeded") {
    return new ModelError("context_exceeded", `The request is too large for the model. It said: ${said}`);
  }
  if (status === 400 || status === 422) {
    return new ModelError("model_rejected", `The provider rejected the request: ${said}`);
  }
  const remedy = "Check its baseUrl, or send another message later to go on.";
  return new ModelError("model_unavailable", `The model could not be reached. ${remedy} The cause: ${said}`);
}

export function streamBroke(cause: unknown = "it ended early"): ModelError {
  return new ModelError(
    "stream_broken",
    `The model's reply broke off. Send another message to go on. The cause: ${explain(cause)}`,
  );
}

/** The events of a streamed request, with a failure before the stream told apart from one inside it. */
export async function* eventsOf<Event>(request: PromiseLike<AsyncIterable<Event>>): AsyncIterable<Event> {
  const stream = await Promise.resolve(request).catch((error) => Promise.reject(requestFailed(error)));
  try {
    yield* stream;
  } catch (error) {
    throw streamBroke(error);
  }
}
