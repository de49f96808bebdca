import type { Context, Hono } from "hono";
import type { Caller } from "../runtime/types.ts";

export interface ApiEnv {
  Variables: {
    /** Set for every route mounted after the guard. */
    caller: Caller;
  };
}

export type Api = Hono<ApiEnv>;
export type ApiContext = Context<ApiEnv>;
