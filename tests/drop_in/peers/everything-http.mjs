// Runs server-everything's streamable HTTP transport until stdin ends, and prints its URL and then each request.
// By itself it would listen on every interface, and not tell which free port it got.
import { Server } from "node:http";

const [print, listen] = [console.log, Server.prototype.listen];
console.log = console.error = () => {};
Server.prototype.listen = function () {
  this.prependListener("request", (request) => {
    // Reading the stream would take the body from the server.
    const [push, chunks] = [request.push.bind(request), []];
    request.push = (chunk) => {
      if (chunk) chunks.push(chunk);
      else print(JSON.stringify({ method: request.method, headers: request.headers, body: chunks.join("") }));
      return push(chunk);
    };
  });
  return listen.call(this, 0, "127.0.0.1", () => print(`http://127.0.0.1:${this.address().port}/mcp`));
};
process.stdin.on("end", process.exit).resume();
await import("@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js");
