import assert from "node:assert";
import { checkName, checkTools, halves, readContent } from "./common.ts";

function read(body) {
  const seen = { system: body.instructions, said: [], results: [], images: 0 };
  const open = new Set();
  let reasoned = false;
  for (const [index, item] of body.input.entries()) {
    if (item.type === "reasoning") {
      assert(item.encrypted_content === "sealed", "with store false, a reasoning item needs its encrypted_content");
      assert(body.input[index + 1]?.id, "a reasoning item was provided without its required following item");
      reasoned = true;
    } else if (item.type === "function_call") {
      assert(!item.id || reasoned, "a function_call was provided without its required reasoning item");
      JSON.parse(item.arguments);
      checkName(item.name);
      open.add(item.call_id);
    } else if (item.type === "function_call_output") {
      assert(open.delete(item.call_id), "no tool call found for a function call output");
      seen.results.push(readContent(item.output));
      seen.images += readContent(item.output).images;
      reasoned = false;
    } else if (item.role === "user") {
      seen.said.push(readContent(item.content).text);
      seen.images += readContent(item.content).images;
      reasoned = false;
    }
  }
  assert(open.size === 0, "no tool output found for a function call");
  for (const tool of body.tools ?? []) assert(tool.strict === false, "a strict schema must require every field");
  return {
    ...seen,
    tools: checkTools((body.tools ?? []).map(({ name, parameters }) => ({ name, schema: parameters }))),
  };
}

function write({ text, calls, stop }) {
  const part = stop === "refusal" ? { type: "refusal", refusal: text } : { type: "output_text", text, annotations: [] };
  const output = [
    { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "sealed" },
    ...(text ? [{ type: "message", id: "msg_1", role: "assistant", status: "completed", content: [part] }] : []),
    ...calls.map(({ id, name, json }) => ({
      type: "function_call",
      id: `fc_${id}`,
      call_id: id,
      name,
      arguments: json,
    })),
  ];
  const cutShort = stop === "max_tokens";
  const response = {
    id: "resp_1",
    object: "response",
    status: cutShort ? "incomplete" : "completed",
    incomplete_details: cutShort ? { reason: "max_output_tokens" } : null,
    output,
    usage: { input_tokens: 100, output_tokens: 10, input_tokens_details: { cached_tokens: 60 } },
  };
  return {
    whole: response,
    events: [
      { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
      ...halves(stop === "refusal" ? "" : text).map((delta) => ({ type: "response.output_text.delta", delta })),
      ...output.map((item, output_index) => ({ type: "response.output_item.done", output_index, item })),
      { type: `response.${response.status}`, response },
    ],
  };
}

export const responses = { read, write };
