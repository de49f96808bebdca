// The shapes on the wire. Types only, so that the client and the console can share them.
import type { RunErrorCode, ToolErrorCode } from "./errors.ts";

export type JsonSchema = { [keyword: string]: unknown };

export interface RunOptions {
  max_output_tokens?: number;
  timeout_ms?: number;
}

/** A tool that the caller executes itself, through `pending` and `resume`. */
export interface ClientToolSpec {
  name: string;
  description: string;
  input_schema: JsonSchema;
  read_only?: boolean;
}

/** What a run or a direct call may narrow. */
export interface RequestScope {
  session?: string;
  profile?: string;
  tools?: string[];
  interactive?: boolean;
}

export interface RunRequest extends RequestScope {
  code: string;
  options?: RunOptions;
  language?: "js" | "ts";
  client_tools?: ClientToolSpec[];
  reuse?: string;
  wait?: boolean;
}

export interface CallRequest extends RequestScope {
  tool: string;
  args?: unknown;
}

export type RunStatus = "queued" | "running" | "waiting" | "completed" | "failed";

/** A direct call is recorded as a run of that one call, so it can wait, be resumed and be undone like any other. */
export type RunKind = "program" | "call";

export interface Image {
  type: "image";
  mimeType: string;
  /** Base64. */
  data: string;
}

export interface Pending {
  id: string;
  kind: "approval" | "question" | "client_tool";
  tool: string;
  args: unknown;
  reason?: string;
}

export type Answer =
  | { id: string; approve: boolean; reason?: string }
  | { id: string; result: unknown }
  | { id: string; error: string | { code?: string; message: string } };

export interface RunError {
  code: RunErrorCode;
  message: string;
  line?: number;
  column?: number;
  hint?: string;
  /** The tool whose error went uncaught. */
  tool?: string;
  details?: Record<string, unknown>;
}

export interface RunStats {
  duration_ms: number;
  tool_calls: number;
  tool_result_bytes: number;
  output_tokens: number;
}

/** A run as lists show it. */
export interface RunSummary {
  id: string;
  kind: RunKind;
  session: string;
  /** The name of the token that started it. */
  caller: string;
  status: RunStatus;
  created_at: string;
  /** The start of the program, or the tool of a direct call. */
  title: string;
  pending: Pending[];
  error?: RunError;
  stats: RunStats;
  /** A subagent started it. What it waits for is also in the `pending` of the run that called `agent`. */
  subagent?: boolean;
  undone?: boolean;
}

export interface Run extends RunSummary {
  /** All that a model needs: prints, the returned value, warnings and the error, within the budget. */
  output: string;
  value?: unknown;
  images: Image[];
  truncated: boolean;
  warnings: string[];
}

/** What a run was asked to do. */
export type RunSource = Omit<RunRequest, "wait"> | CallRequest;

/** What a hook, a permission rule or a person decided about a call. */
export interface Decision {
  by: "hook" | "permission" | "approval";
  decision: "allow" | "deny" | "ask" | "rewrite" | "failed";
  /** The hook, the kind of permission, or the token that answered. */
  name?: string;
  phase?: "before" | "after";
  reason?: string;
}

export interface CallError {
  code: ToolErrorCode;
  message: string;
  details?: Record<string, unknown>;
}

/** `running` and `waiting` appear only while the run is unfinished. */
export type CallStatus = "running" | "waiting" | "ok" | "error" | "denied" | "cancelled" | "reused";

export interface CallRecord {
  /** Counts from 1, in the order in which the program made its calls. */
  id: number;
  tool: string;
  /** As executed, after any hook's rewrite. */
  args: unknown;
  /** As the program sent them, where a hook changed them. */
  original_args?: unknown;
  status: CallStatus;
  result?: unknown;
  error?: CallError;
  /** From the start of the run. */
  started_ms: number;
  duration_ms: number;
  result_bytes: number;
  decisions: Decision[];
  /** Set where a page asked for short values: `args` or `result` is then the start of its JSON text. */
  cut?: ("args" | "result")[];
}

export interface RunPage {
  runs: RunSummary[];
  next_cursor?: string;
}

export interface CallPage {
  calls: CallRecord[];
  next_cursor?: string;
}

/** `id` rises through a run, and resumes the stream as `Last-Event-ID`. */
export type RunEvent = { id: number } & (
  | { type: "status"; status: RunStatus; pending: Pending[] }
  | { type: "output"; text: string }
  | { type: "image"; image: Image }
  | { type: "call"; call: number; tool: string; started_ms: number }
  | { type: "result"; call: number; status: CallStatus; duration_ms: number; error?: CallError }
  | { type: "end"; run: Run }
);

export interface UndoResult {
  /** Paths put back as they were, relative to the run's working directory. */
  restored: string[];
  /** Calls with side effects that undo does not cover. */
  not_undone: { id: number; tool: string }[];
}

export interface SessionSettings {
  cwd?: string;
  sandbox?: boolean;
  profile?: string;
  tools?: string[];
  interactive?: boolean;
}

export interface SessionSummary extends SessionSettings {
  id: string;
  caller: string;
  created_at: string;
}

export type StepStatus = "pending" | "in_progress" | "completed" | "cancelled";

export interface PlanStep {
  id: string;
  title: string;
  status: StepStatus;
  detail?: string;
  files?: string[];
  dependsOn?: string[];
  verify?: string;
  parallel?: boolean;
  parallelWhy?: string;
  note?: string;
}

export interface Plan {
  goal: string;
  steps: PlanStep[];
}

export interface Task {
  task_id: string;
  command: string;
  status: "running" | "completed" | "failed" | "stopped";
  exit_code?: number;
}

export interface Preview {
  id: string;
  url: string;
  port: number;
  name?: string;
  task_id?: string;
  extra_urls?: Record<string, string>;
}

export interface Session extends SessionSummary {
  plan?: Plan;
  tasks: Task[];
  previews: Preview[];
}

export type PermissionKind = "read" | "write" | "net" | "run" | "env";

export interface ToolInfo {
  name: string;
  description: string;
  input_schema: JsonSchema;
  output_schema?: JsonSchema;
  read_only: boolean;
  group: string;
  needs: PermissionKind[];
}

export interface ToolDefinitionForModel {
  name: string;
  description: string;
  input_schema: JsonSchema;
}

export interface ToolListing {
  tools: ToolInfo[];
  /** A `.d.ts` for programs. */
  declarations: string;
  /** The one tool to hand to a model. */
  codemode: ToolDefinitionForModel;
}

export interface Problem {
  type: string;
  title: string;
  status: number;
  code: string;
  detail: string;
  /** These three come with the failure of a direct call. */
  run_id?: string;
  tool?: string;
  details?: Record<string, unknown>;
}

export interface SessionPage {
  sessions: SessionSummary[];
  next_cursor?: string;
}

/** The service, as one caller finds it. */
export interface ServiceInfo {
  version: string;
  /** The name of the token. */
  caller: string;
  operator: boolean;
  /** The token's own profile. */
  profile?: string;
  /** False where approvals are reserved for an operator. */
  may_approve: boolean;
  workspace: string;
  profiles: string[];
  /** The configured roles, such as `main` and `fast`. */
  models: string[];
  codemode_enabled: boolean;
  commands_confined: boolean;
  warnings: string[];
}
