import { z } from "zod";
import { sessionSettings } from "../../runtime/requests.ts";
import type * as Api from "../../shared/api.ts";
import { anyObject, count, nextCursor, shape, text, texts } from "./shape.ts";

export const problem = shape<Api.Problem>()(
  "Problem",
  z.object({
    type: text,
    title: text,
    status: count,
    code: text.describe("What went wrong, for programs."),
    detail: text.describe("The cause and the remedy, for people and models."),
    run_id: text.optional().describe("Of a direct call that failed."),
    tool: text.optional(),
    details: anyObject.optional(),
  }),
);

const summary = z.object({ id: text, caller: text, created_at: z.iso.datetime(), ...sessionSettings.shape });

const plan = shape<Api.Plan>()(
  "Plan",
  z.object({
    goal: text,
    steps: z.array(
      z.object({
        id: text,
        title: text,
        status: z.enum(["pending", "in_progress", "completed", "cancelled"]),
        detail: text.optional(),
        files: texts.optional(),
        dependsOn: texts.optional(),
        verify: text.optional(),
        parallel: z.boolean().optional(),
        parallelWhy: text.optional(),
        note: text.optional(),
      }),
    ),
  }),
);

const task = z.object({
  task_id: text,
  command: text,
  status: z.enum(["running", "completed", "failed", "stopped"]),
  exit_code: z.int().optional(),
});

const preview = z.object({
  id: text,
  url: text,
  port: count,
  name: text.optional(),
  task_id: text.optional(),
  extra_urls: z.record(text, text).optional(),
});

export const session = shape<Api.Session>()(
  "Session",
  summary.extend({ plan: plan.optional(), tasks: z.array(task), previews: z.array(preview) }),
);

export const sessionPage = shape<Api.SessionPage>()(
  "SessionPage",
  z.object({ sessions: z.array(summary), next_cursor: nextCursor }),
);

const definition = z.object({ name: text, description: text, input_schema: anyObject });

const tool = shape<Api.ToolInfo>()(
  "Tool",
  definition.extend({
    output_schema: anyObject.optional(),
    read_only: z.boolean(),
    group: text,
    needs: z.array(z.enum(["read", "write", "net", "run", "env"])),
  }),
);

const openAiDefinition = z.object({
  type: z.literal("function"),
  function: z.object({ name: text, description: text, parameters: anyObject }),
});

export const toolListing = z
  .object({
    tools: z.array(tool),
    declarations: text.describe("A .d.ts for programs."),
    codemode: z.union([definition, openAiDefinition]).describe("The one tool to hand to a model."),
  })
  .meta({ id: "ToolListing" });

export const info = shape<Api.ServiceInfo>()(
  "ServiceInfo",
  z.object({
    version: text,
    caller: text,
    operator: z.boolean(),
    profile: text.optional(),
    may_approve: z.boolean(),
    workspace: text,
    profiles: texts,
    models: texts,
    codemode_enabled: z.boolean(),
    commands_confined: z.boolean(),
    warnings: texts,
  }),
);

export const health = z
  .looseObject({
    status: z.literal("ok"),
    version: text.optional(),
    accepting: z.boolean().optional(),
    warnings: texts.optional(),
    runners: z.object({ total: count, busy: count }).optional(),
    runs: z.object({ active: count, queued: count }).optional(),
  })
  .meta({ id: "Health" });
