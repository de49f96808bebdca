import type { Query } from "../../isolate/protocol.ts";
import { ToolError } from "../../shared/errors.ts";
import type { BodyHost } from "../run/body.ts";

/** The text of the answer to what a guest asks in mid-turn. */
export async function answerQuery(query: Query, run: BodyHost): Promise<string> {
  if (query[0] === "turn" || query[0] === "load") {
    const { turn } = run;
    if (!turn) return "";
    return run.persist(() => (query[0] === "load" ? turn.load(query[1]) : turn.take().then(() => "")));
  }
  try {
    await run.awaitTool(query[0] === "describe" ? query[1] : undefined);
    if (query[0] === "tools") return JSON.stringify(run.catalog.summaries());
    if (query[0] === "search") return JSON.stringify(await run.catalog.search(query[1], query[2] ?? undefined));
    return JSON.stringify(await run.catalog.describe(query[1]));
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    return `!${JSON.stringify({ code: error.code, message: error.message })}`;
  }
}
