// The client that the conformance program starts: helmline, with a model that makes the scenario's tool call.
import assert from "node:assert/strict";
import { call, scene } from "../node/support.mjs";

const steps = {
  initialize: [],
  tools_call: [call("mcp__tested__add_numbers", { a: 2, b: 3 })],
  "elicitation-sep1034-client-defaults": [call("mcp__tested__test_client_elicitation_defaults")],
  "sse-retry": [call("mcp__tested__test_reconnection")],
}[process.env.MCP_CONFORMANCE_SCENARIO];

const cleanups = [];
try {
  const { run } = await scene({ after: (cleanup) => cleanups.push(cleanup) }, ...steps, "Done");
  const { init, outputs } = await run("Go", {
    mcpServers: { tested: { type: "http", url: process.argv.at(-1) } },
    allowedTools: ["mcp__tested"],
    onElicitation: async () => ({ action: "accept", content: {} }),
  });
  assert.equal(init.mcp_servers[0].status, "connected");
  assert.equal(outputs.length, steps.length);
  for (const output of outputs) assert.ok(!output.isError, output.text);
} finally {
  for (const cleanup of cleanups) await cleanup();
}
