import { EventEmitter, on, once } from "node:events";
import type { TurnOptions, Turns } from "../../agent/turns.ts";
import type { Core } from "../../runtime/types.ts";
import type { MessageRequest, Turn, TurnEvent, TurnResumeRequest } from "../../shared/agent-api.ts";
import { strictOwner } from "../access.ts";
import { readObject } from "../body.ts";
import type { Api, ApiContext } from "../env.ts";
import { eventStream } from "../sse.ts";
import { startOptions } from "../start-options.ts";

type Work = (options: TurnOptions) => Promise<Turn>;

/** Resolves with the first event, so that a refusal is still an ordinary reply. */
async function eventsOf(work: (onEvent: (event: TurnEvent) => void) => Promise<Turn>, gone: AbortSignal) {
  const emitter = new EventEmitter();
  const queue = on(emitter, "event", { close: ["done"] });
  const started = once(emitter, "event");
  const working = work((event) => gone.aborted || emitter.emit("event", event));
  const done = () => emitter.emit("done");
  working.then(done, done);
  await Promise.race([started, working]);
  return (async function* () {
    for await (const [event] of queue) yield event as TurnEvent;
    await working;
  })();
}

export function mountMessages(app: Api, { config, log }: Core, turns: Turns): void {
  const ownerOf = (c: ApiContext) => strictOwner(c, config);

  async function reply(c: ApiContext, wait: unknown, work: Work): Promise<Response> {
    const { signal, idempotencyKey } = startOptions(c);
    const options = { signal, idempotencyKey, answerer: c.get("caller") };
    if (wait === false) return c.json(await work(options), 202);
    if (!c.req.header("accept")?.toLowerCase().includes("text/event-stream")) return c.json(await work(options));
    return eventStream(c, log, (gone) =>
      eventsOf((onEvent) => work({ ...options, signal: signal && gone, onEvent }), gone),
    );
  }

  // The agent validates requests itself, for every door, so bodies pass to it as they came.
  app.post("/v1/sessions/:id/messages", async (c) => {
    const request = (await readObject(c, config.limits)) as unknown as MessageRequest;
    return reply(c, request.wait, (options) => turns.send(ownerOf(c), c.req.param("id"), request, options));
  });

  app.get("/v1/sessions/:id/messages", async (c) => c.json(await turns.conversation(ownerOf(c), c.req.param("id"))));

  app.get("/v1/sessions/:id/messages/:turn", async (c) =>
    c.json(await turns.get(ownerOf(c), c.req.param("id"), c.req.param("turn"))),
  );

  app.post("/v1/sessions/:id/messages/:turn/resume", async (c) => {
    const request = (await readObject(c, config.limits)) as unknown as TurnResumeRequest;
    const { id, turn } = c.req.param();
    return reply(c, request.wait, (options) => turns.resume(ownerOf(c), id, turn, request, options));
  });

  app.post("/v1/sessions/:id/messages/:turn/cancel", async (c) =>
    c.json(await turns.cancel(ownerOf(c), c.req.param("id"), c.req.param("turn"))),
  );
}
