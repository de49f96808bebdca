import { ToolError } from "../../shared/errors.ts";

/** The code of the JSON-RPC error that stands in for a reply whose stream ended without it. */
export const REPLY_LOST = -32_900;

/** What a transport knows of why it failed, which the SDK's errors do not say. */
export interface TransportState {
  /** Why it closed. */
  ending?: string | undefined;
  /** It ended at a message past the limit. */
  overflowed?: boolean;
  /** The end of what the server wrote there. */
  stderr?: string;
}

export const OVERFLOW: TransportState = { ending: "it sent a message that is too large", overflowed: true };

export type FailureKind =
  /** The server never acted on the request. */
  | "not_sent"
  /** It may have, and its reply is gone. */
  | "lost"
  | "too_large"
  /** These two are the server's own answers, so the connection is sound. */
  | "invalid_arguments"
  | "refused";

/** Its message goes to callers and to `/healthz`, so it never holds a URL, a header or what the server logged. */
export class ConnectionFailure extends Error {
  readonly kind: FailureKind;
  /** For the operator's log only. */
  readonly stderr: string | undefined;

  constructor(kind: FailureKind, message: string, { cause, stderr }: { cause?: unknown; stderr?: string } = {}) {
    super(message, { cause });
    this.kind = kind;
    this.stderr = stderr || undefined;
  }

  get fatal(): boolean {
    return this.kind !== "invalid_arguments" && this.kind !== "refused";
  }

  toToolError(server: string, readOnly: boolean): ToolError {
    const subject = `The MCP server ${server}`;
    switch (this.kind) {
      case "invalid_arguments":
        return new ToolError("invalid_arguments", `${subject} refused the arguments: ${this.message}`);
      case "refused":
        return new ToolError("tool_failed", `${subject} failed the call: ${this.message}`);
      case "too_large":
        return new ToolError(
          "too_large",
          `${subject} made the call, but its result is past limits.valueBytes. Ask for less.`,
        );
      case "not_sent":
        return new ToolError(
          "unavailable",
          `${subject} is unavailable: ${this.message}. The call was not made. Another call connects again.`,
        );
      case "lost": {
        const lost = `${subject} was lost during the call: ${this.message}.`;
        return readOnly
          ? new ToolError("unavailable", `${lost} Call it again.`)
          : new ToolError("outcome_unknown", `${lost} The call may have taken effect: check before you repeat it.`);
      }
    }
  }
}
