import { FROM_PIECES, type GuestLimits } from "../protocol.ts";
import { captureSite, encode, type Site, toolError } from "./errors.ts";
import { ask, queueCall } from "./outbox.ts";

interface OpenCall {
  tool: string;
  site: Site;
  resolve(result: unknown): void;
  reject(error: Error): void;
}

const { parse } = JSON;
const { apply } = Reflect;
const { concat } = Array.prototype;
const NativePromise = Promise;
const open = new Map<number, OpenCall>();
const functions = new Map<string, (args?: unknown) => Promise<unknown>>();
let pieces: unknown[][] = [];
let lastId = 0;
let argumentLimit = { depth: 0, bytes: 0, name: "" };
let summaries: string | undefined;

export function limitCalls({ jsonDepth, valueBytes }: GuestLimits): void {
  argumentLimit = { depth: jsonDepth, bytes: valueBytes, name: "valueBytes" };
}

export function hasOpenCalls(): boolean {
  return open.size > 0;
}

function functionFor(tool: string) {
  const call = (args: unknown = {}) => {
    const site = captureSite(call);
    return new NativePromise((resolve, reject) => {
      const json = encode("args", args, argumentLimit);
      if (typeof json !== "string") throw toolError(json, tool, site);
      open.set(++lastId, { tool, site, resolve, reject });
      queueCall(tool, json);
    });
  };
  functions.set(tool, call);
  return call;
}

export function addPiece(json: string): void {
  pieces[pieces.length] = parse(json);
}

export function dropPieces(): void {
  if (pieces.length > 0) pieces = [];
}

export function settleCall(id: number, json: string): void {
  const call = open.get(Math.abs(id)) as OpenCall;
  open.delete(Math.abs(id));
  if (id < 0) call.reject(toolError(parse(json), call.tool, call.site));
  else if (json === FROM_PIECES) call.resolve(apply(concat, [], pieces));
  else call.resolve(json === "" ? undefined : parse(json));
}

export function allTools(): { name: string; description: string }[] {
  summaries ??= ask(["tools"]) || "[]";
  return parse(summaries);
}

export function searchTools(query: unknown, limit?: unknown): unknown {
  return parse(ask(["search", String(query).slice(0, 1000), typeof limit === "number" ? limit : null]) || "[]");
}

export function describeTool(name: unknown): unknown {
  return parse(ask(["describe", String(name).slice(0, 256)]) || '""');
}

/** Any name gives a function, so a run costs nothing for each tool; the host says if there is no such tool. */
export function toolsObject(): object {
  const isListed = (name: string | symbol) => allTools().some((tool) => tool.name === name);
  const get = (target: object, name: string | symbol) => {
    if (typeof name === "symbol" || name === "then" || name === "toJSON" || name in target)
      return Reflect.get(target, name);
    return functions.get(name) ?? functionFor(name.slice(0, 256));
  };
  return new Proxy(
    {},
    {
      get,
      has: (_target, name) => isListed(name),
      ownKeys: () => allTools().map((tool) => tool.name),
      getOwnPropertyDescriptor: (target, name) =>
        isListed(name) ? { value: get(target, name), enumerable: true, configurable: true } : undefined,
    },
  );
}
