// A scripted Messages API on loopback. Unlike --replay it needs no flag, shows its requests, and can stall.
// Run as a program, it prints its URL, takes replies at POST /script and lists requests at GET /requests.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

/**
 * A reply is a string or a line of a replay file, with two more keys. `stall` leaves the stream open after the text.
 * `to` keeps the reply for the conversation that opens with this text, so a subagent cannot take its parent's.
 */
export async function serveModel(...replies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.url === "/requests") return response.end(JSON.stringify(requests));
    const body = await json(request);
    if (request.url === "/script") {
      [replies, requests.length] = [body, 0];
      return response.end();
    }
    requests.push({ ...body, headers: request.headers });
    const reply = take(replies, body) ?? { error: { status: 400, message: "The script has no reply left" } };
    answer(response, typeof reply === "string" ? { text: reply } : reply, body.model);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, requests, close: () => server.close().closeAllConnections() };
}

function take(replies, { messages }) {
  const opening = JSON.stringify(messages[0]);
  const addressed = replies.findIndex((reply) => reply.to && opening.includes(reply.to));
  const index = addressed >= 0 ? addressed : replies.findIndex((reply) => !reply.to);
  return index >= 0 ? replies.splice(index, 1)[0] : undefined;
}

function answer(response, { thinking, text, tools = [], error, stall }, model) {
  if (error) {
    response.writeHead(error.status, { "content-type": "application/json", "retry-after": "0" });
    return response.end(JSON.stringify({ type: "error", error: { type: "api_error", message: error.message } }));
  }
  response.writeHead(200, { "content-type": "text/event-stream" });
  const send = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  let index = 0;
  const block = (content_block, deltas) => {
    send("content_block_start", { index, content_block });
    for (const delta of deltas) send("content_block_delta", { index, delta });
    if (!stall) send("content_block_stop", { index: index++ });
  };
  const usage = { input_tokens: 100, output_tokens: 1 };
  const id = `msg_${crypto.randomUUID()}`;
  send("message_start", { message: { id, type: "message", role: "assistant", model, content: [], usage } });
  if (thinking) {
    block({ type: "thinking", thinking: "" }, [
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature: "signed" },
    ]);
  }
  if (text) {
    const words = text.split(/(?<= )/).map((text) => ({ type: "text_delta", text }));
    block({ type: "text", text: "" }, words);
  }
  for (const { name, input } of tools) {
    const call = { type: "tool_use", id: `toolu_${crypto.randomUUID()}`, name, input: {} };
    block(call, [{ type: "input_json_delta", partial_json: JSON.stringify(input) }]);
  }
  if (stall) return;
  const stop_reason = tools.length > 0 ? "tool_use" : "end_turn";
  send("message_delta", { delta: { stop_reason }, usage: { output_tokens: 10 } });
  send("message_stop");
  response.end();
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log((await serveModel()).url);
  process.stdin.on("end", process.exit).resume();
}
