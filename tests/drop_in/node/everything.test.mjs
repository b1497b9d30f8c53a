// The MCP project's reference server, over both transports.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, deferred, EVERYTHING, scene, serveEverything } from "./support.mjs";

const use = (name, input) => call(`mcp__all__${name}`, input);
const allowedTools = ["mcp__all", "ListMcpResourcesTool", "ReadMcpResourceTool"];

const transports = {
  stdio: async () => ({ config: EVERYTHING }),
  http: serveEverything,
};

for (const [transport, serve] of Object.entries(transports)) {
  test(`server-everything over ${transport}`, async (t) => {
    const { config, served } = await serve(t);
    const { open, sent, requests } = await scene(
      t,
      ...[use("echo", { message: "plum" }), use("get-sum", { a: 2, b: 3 }), use("get-sum", { a: "two" }), "Done"],
      ...[use("get-structured-content", { location: "Chicago" }), use("get-resource-links", { count: 2 })],
      ...[use("get-resource-reference", { resourceType: "Text", resourceId: 1 }), "Done"],
      ...[use("get-tiny-image"), "Done"],
      call("ListMcpResourcesTool", { server: "all" }),
      ...[call("ReadMcpResourceTool", { server: "all", uri: "demo://resource/dynamic/text/7" }), "Done"],
      "Sunny",
      ...[use("trigger-elicitation-request"), "Done"],
      ...[use("trigger-elicitation-request"), use("echo", { message: "alive" }), "Done"],
    );
    let onElicitation;
    const { agent, turn } = open({
      mcpServers: { all: config },
      allowedTools,
      onElicitation: (...args) => onElicitation(...args),
    });

    await t.test("tools, and their errors", async () => {
      const [echo, sum, wrong] = (await turn("Go")).outputs;
      assert.deepEqual(echo, { text: "Echo: plum", isError: false });
      assert.match(sum.text, /is 5/);
      assert.ok(wrong.isError);
    });
    await t.test("structured content, links and embedded resources", async () => {
      const [structured, links, embedded] = (await turn("Go")).outputs;
      assert.match(structured.text, /temperature/);
      assert.match(links.text, /demo:\/\/resource\/dynamic/);
      assert.match(embedded.text, /Resource 1: This is a plaintext resource/);
    });
    await t.test("an image reaches the model", async () => {
      await turn("Go");
      const output = requests.at(-1).messages.at(-1).content[0];
      assert.equal(output.content.find((block) => block.type === "image").source.media_type, "image/png");
    });
    await t.test("resources", async () => {
      const [list, resource] = (await turn("Go")).outputs;
      assert.match(list.text, /demo:\/\/resource\/static\/document\/features\.md/);
      assert.match(resource.text, /Resource 7/);
      assert.match(
        (await agent.readMcpResource("all", "demo://resource/dynamic/text/8")).contents[0].text,
        /Resource 8/,
      );
    });
    await t.test("a prompt is a slash command", async () => {
      const { init } = await turn("/mcp__all__args-prompt Austin Texas");
      assert.ok(init.slash_commands.includes("mcp__all__args-prompt"));
      assert.match(sent(), /weather in Austin, Texas/);
    });
    await t.test("elicitation is answered by the host", async () => {
      onElicitation = async ({ serverName, requestedSchema }) => ({
        action: "accept",
        content: { name: `${serverName} ${requestedSchema.type}` },
      });
      assert.match((await turn("Go")).outputs[0].text, /Name: all object/);
    });
    await t.test("an interrupt cancels a call, and the server goes on", async () => {
      // The server's question proves that the call has reached it.
      const asked = deferred();
      onElicitation = (_, { signal }) => new Promise(() => asked.resolve(signal));
      const running = turn("Go");
      const question = await asked.promise;
      await agent.interrupt();
      assert.equal((await running).result.terminal_reason, "aborted_tools");
      await served?.((request) => request.body.includes("notifications/cancelled"));
      assert.equal((await turn("Go")).outputs[0].text, "Echo: alive");
      assert.ok(question.aborted, "the question is withdrawn");
    });
  });
}

test("a stdio server gets its env, and not our key", async (t) => {
  const { run } = await scene(t, use("get-env"), "Done");
  const { outputs } = await run("Go", { mcpServers: { all: { ...EVERYTHING, env: { FRUIT: "plum" } } }, allowedTools });
  const env = JSON.parse(outputs[0].text);
  assert.deepEqual([env.FRUIT, env.ANTHROPIC_API_KEY], ["plum", undefined]);
});

test("an HTTP server gets its headers, a call its timeout, and the session its end", async (t) => {
  const { config, served } = await serveEverything(t);
  const { run } = await scene(t, use("trigger-long-running-operation", { duration: 30 }), "Done");
  const all = { ...config, headers: { "X-Fruit": "plum" }, timeout: 1000 };
  assert.ok((await run("Go", { mcpServers: { all }, allowedTools })).outputs[0].isError);
  const { headers } = await served((request) => request.method === "DELETE");
  assert.equal(headers["x-fruit"], "plum");
  assert.ok(headers["mcp-session-id"] && headers["mcp-protocol-version"]);
});
