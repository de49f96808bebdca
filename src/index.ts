export { createRuntime, type Runtime, type RuntimeOptions, type StartOptions } from "./library.ts";
export type { Hook, HookCall } from "./policy/types.ts";
export type * from "./shared/api.ts";
export type { Permissions, Profile, Settings } from "./shared/config.ts";
export { Refusal, type RunErrorCode, SetupError, ToolError, type ToolErrorCode } from "./shared/errors.ts";
export type { Limits } from "./shared/limits.ts";
export type { Log } from "./shared/log.ts";
export { defineTool, type ToolContext, type ToolDefinition } from "./tools/define.ts";
export type { Tool } from "./tools/types.ts";
