import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { deferred, scripted } from "./support.js";

/** A Chat Completions server on loopback, for what replay cannot do: show its requests, and stall. */
export async function serveModel(t: TestContext, deltas: string[], { stall = false } = {}) {
  const requests: string[] = [];
  const hungUp = deferred();
  const server = createServer(async (request, response) => {
    requests.push(await text(request));
    response.on("close", hungUp.resolve).writeHead(200, { "content-type": "text/event-stream" });
    for (const content of deltas) send(response, { delta: { content } });
    if (stall) return;
    send(response, { delta: {}, finish_reason: "stop" });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const { replay, ...isolated } = scripted(t);
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { options: { ...isolated, provider: "local", model: "test", baseUrl }, requests, hungUp: hungUp.promise };
}

function send(response: ServerResponse, choice: object): void {
  response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
}
