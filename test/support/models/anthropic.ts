import assert from "node:assert";
import { hash, randomUUID } from "node:crypto";
import { checkName, checkTools, halves, readContent } from "./common.ts";

const STOPS = { pause: "pause_turn", context: "model_context_window_exceeded", garbled: "schema_enforcement_failed" };

/** Thinking is bound to all that came before it. */
const sign = ({ system, tools }, messages) => hash("sha256", JSON.stringify([system, tools, messages]));

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

/** By the id of a reply, the request that a thread stands at after it. The SDK's tool runner sends only what is new. */
const threads = new Map();

function expand(body) {
  if (body.thread?.type !== "continue") return body;
  const earlier = threads.get(body.thread.previous_message_id);
  assert(earlier, "no such thread");
  return { ...earlier, ...body, messages: [...earlier.messages, ...body.messages] };
}

function read(given) {
  const body = expand(given);
  assert(body.max_tokens > 0, "max_tokens is required");
  assert(!("temperature" in body), "temperature is not supported");
  assert(body.messages[0]?.role === "user", "the first message must be the user's");
  const seen = { system: body.system, said: [], results: [], images: 0 };
  let open = [];
  for (const [index, message] of body.messages.entries()) {
    const blocks = blocksOf(message);
    assert(blocks.length > 0, `messages.${index} is empty`);
    const answered = blocks.filter(({ type }) => type === "tool_result").map((block) => block.tool_use_id);
    assert.deepEqual(answered, open, `messages.${index}: every tool_use needs its tool_result in the next message`);
    open = blocks.filter(({ type }) => type === "tool_use").map(({ id }) => id);
    for (const block of blocks) {
      if (block.type === "text") assert(block.text.trim() && block.text.isWellFormed(), "invalid text block");
      if (block.type === "text" && message.role === "user") seen.said.push(block.text);
      if (block.type === "image") seen.images++;
      if (block.type === "tool_use") checkName(block.name);
      if (block.type === "tool_use") assert(block.input?.constructor === Object, "input must be an object");
      if (block.type === "tool_result")
        seen.results.push({ ...readContent(block.content), is_error: !!block.is_error });
      if (block.type === "thinking") {
        assert(block.signature === sign(body, body.messages.slice(0, index)), `messages.${index}: prefix has changed`);
      }
    }
  }
  assert(open.length === 0, "a tool_use has no tool_result");
  seen.images += seen.results.reduce((sum, { images }) => sum + images, 0);
  return {
    ...seen,
    tools: checkTools((body.tools ?? []).map(({ name, input_schema }) => ({ name, schema: input_schema }))),
  };
}

function write({ text, calls, stop }, given) {
  const body = expand(given);
  const signature = sign(body, body.messages);
  const parts = [
    {
      start: { type: "thinking", thinking: "", signature: "" },
      deltas: [
        { type: "thinking_delta", thinking: "Hm." },
        { type: "signature_delta", signature },
      ],
      end: () => ({ thinking: "Hm.", signature }),
    },
    {
      start: { type: "text", text: "" },
      deltas: halves(text).map((text) => ({ type: "text_delta", text })),
      end: () => ({ text }),
    },
    ...calls.map(({ id, name, json }) => ({
      start: { type: "tool_use", id, name, input: {}, caller: { type: "direct" } },
      deltas: halves(json).map((partial_json) => ({ type: "input_json_delta", partial_json })),
      end: () => ({ input: JSON.parse(json) }),
    })),
  ];
  const stop_reason = STOPS[stop] ?? stop ?? (calls.length > 0 ? "tool_use" : "end_turn");
  const usage = { input_tokens: 40, cache_read_input_tokens: 60, cache_creation_input_tokens: 0, output_tokens: 1 };
  const message = {
    id: `msg_${randomUUID()}`,
    type: "message",
    role: "assistant",
    model: body.model,
    content: [],
    usage,
  };
  const blocks = body.stream ? [] : parts.map(({ start, end }) => ({ ...start, ...end() }));
  const content = blocks.filter((block) => block.text !== "");
  if (body.thread) threads.set(message.id, { ...body, messages: [...body.messages, { role: "assistant", content }] });
  return {
    whole: { ...message, content, stop_reason },
    events: [
      { type: "message_start", message: { ...message, stop_reason: null } },
      { type: "ping" },
      ...parts.flatMap(({ start, deltas }, index) => [
        { type: "content_block_start", index, content_block: start },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason, stop_details: null }, usage: { output_tokens: 10 } },
      { type: "message_stop" },
    ],
  };
}

export const anthropic = { read, write };
