import type { Context, MiddlewareHandler } from "hono";
import { type Caller, LOCAL_CALLER } from "../runtime/types.ts";
import type { Config } from "../shared/config.ts";
import { Refusal } from "../shared/errors.ts";
import type { ApiContext, ApiEnv } from "./env.ts";
import { requireLocal } from "./loopback.ts";
import { readQuery, sessionQuery } from "./queries.ts";
import { findCaller, readTokens } from "./tokens.ts";

/** Who sent a request, or undefined if it lacks a valid token. With no tokens, it refuses all but local callers. */
export type Identify = (c: Context) => Caller | undefined;

export function createIdentify(config: Config): Identify {
  const tokens = readTokens(config);
  if (tokens.length > 0) return (c) => findCaller(tokens, c.req.header("authorization"));
  return (c) => {
    requireLocal(c);
    return LOCAL_CALLER;
  };
}

export function guard(identify: Identify): MiddlewareHandler<ApiEnv> {
  return (c, next) => {
    const caller = identify(c);
    if (!caller) throw new Refusal(401, "unauthorized", "Send a valid token, as `Authorization: Bearer TOKEN`.");
    c.set("caller", caller);
    return next();
  };
}

/** `sessionOwner`, for a route with no other parameter: a misspelt `caller` must not mean the operator's own session. */
export function strictOwner(c: ApiContext, config: Config): Caller {
  readQuery(c, sessionQuery);
  return sessionOwner(c, config);
}

/** Whose session a request means: the caller's own or, for an operator, that of the token named by `?caller=`. */
export function sessionOwner(c: ApiContext, config: Config): Caller {
  const caller = c.get("caller");
  const name = c.req.query("caller");
  if (!name || name === caller.name) return caller;
  if (!caller.operator) throw new Refusal(403, "operator_required", "Only an operator token may name another caller.");
  return { name, operator: false, profile: config.tokens.find((token) => token.name === name)?.profile };
}
