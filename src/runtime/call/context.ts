import type { Access, HookCall, Rules } from "../../policy/types.ts";
import type { Answer } from "../../shared/api.ts";
import { ToolError } from "../../shared/errors.ts";
import { formatBytes, type Limits } from "../../shared/limits.ts";
import type { CallContext, Caller, FileChange, Question, SessionHandle } from "../../tools/types.ts";
import type { Call } from "./call.ts";
import type { CallTable } from "./table.ts";

// Classes rather than literals: one is made for every call, and the getters must cost nothing until they are used.

export class ToolCallContext implements CallContext {
  readonly runId: string;
  readonly callId: number;
  readonly caller: Caller;
  readonly direct: boolean;
  readonly rules: Rules;
  readonly limits: Limits;
  readonly access: Access;
  readonly #call: Call;
  readonly #table: CallTable;

  constructor(call: Call, table: CallTable, access: Access) {
    const { run } = table;
    this.runId = run.id;
    this.callId = call.id;
    this.caller = run.spec.caller;
    this.direct = "tool" in run.spec.source;
    this.rules = run.rules;
    this.limits = run.rules.grants.limits;
    this.access = access;
    this.#call = call;
    this.#table = table;
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }

  get session(): SessionHandle {
    return this.#table.run.notes.handleFor(this.#call.id);
  }

  get ask(): (question: Question) => Promise<Answer> {
    return async (question) => {
      if (question.kind !== "client_tool" && !this.rules.grants.interactive) {
        throw new ToolError("permission_denied", "This needs an answer from a person, and the run is not interactive.");
      }
      return (await this.#table.ask(this.#call, question)).answer;
    };
  }

  get retract(): (key: string) => boolean {
    return (key) => {
      this.#table.run.review();
      return this.#table.questions.retract(this.#call, key);
    };
  }

  get willChange(): (change: FileChange) => Promise<void> {
    return async (change) => {
      const { run } = this.#table;
      const json = JSON.stringify(change);
      if (run.record.bytes + json.length > this.limits.recordBytes) {
        const limit = formatBytes(this.limits.recordBytes);
        throw new ToolError(
          "too_large",
          `The undo copy would take this run's record past ${limit} (limits.recordBytes). Change fewer files in one run.`,
        );
      }
      run.append({ t: "change", id: this.#call.id }, json);
      await run.custody.makeDurable();
      this.signal.throwIfAborted();
    };
  }
}

export class HookedCall implements HookCall {
  readonly id: string;
  readonly tool: string;
  readonly args: Record<string, unknown>;
  readonly runId: string;
  readonly session: string;
  readonly cwd: string;
  readonly #call: Call;

  constructor(call: Call, { run }: CallTable, tool: string, args: unknown) {
    this.id = `${run.id}_${call.id}`;
    this.tool = tool;
    this.args = args as Record<string, unknown>;
    this.runId = run.id;
    this.session = run.notes.session.name;
    this.cwd = run.rules.grants.cwd;
    this.#call = call;
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }
}
