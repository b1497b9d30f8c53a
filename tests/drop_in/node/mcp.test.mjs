import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { createSdkMcpServer, tool } from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";
import { call, deferred, EVERYTHING, scene } from "./support.mjs";

const text = (text) => ({ content: [{ type: "text", text }] });
const add = tool("add", "Adds", { a: z.number(), b: z.number() }, async ({ a, b }) => text(`${a + b}`), {
  annotations: { readOnlyHint: true },
});
const app = (...tools) => createSdkMcpServer({ name: "app", version: "1.2.3", tools });
const ADD = call("mcp__app__add", { a: 2, b: 3 });
const statuses = async (agent) => (await agent.mcpServerStatus()).map(({ name, status }) => `${name} ${status}`).sort();

test("an in-process tool runs only if it is allowed", async (t) => {
  const { run } = await scene(t, ADD, "Done", ADD, "Done");
  const allowed = await run("Add", { mcpServers: { app: app(add) }, allowedTools: ["mcp__app__add"] });
  assert.deepEqual(allowed.outputs, [{ text: "5", isError: false }]);
  assert.ok(allowed.init.tools.includes("mcp__app__add"));
  assert.equal((await run("Add", { mcpServers: { app: app(add) } })).result.permission_denials.length, 1);
});

test("a tool's policy of always_deny beats an allow rule", async (t) => {
  const { run } = await scene(t, ADD, "Done");
  const mcpServers = { app: { ...app(add), tools: [{ name: "add", permission_policy: "always_deny" }] } };
  assert.ok((await run("Add", { mcpServers, allowedTools: ["mcp__app"] })).outputs[0].isError);
});

test("an interrupt cancels an in-process call", async (t) => {
  const { open } = await scene(t, call("mcp__app__wait"));
  const called = deferred();
  const wait = tool("wait", "Waits", {}, (_, { signal }) => new Promise(() => called.resolve(signal)));
  const { agent, turn } = open({ mcpServers: { app: app(wait) }, allowedTools: ["mcp__app"] });
  const running = turn("Wait");
  const cancelled = once(await called.promise, "abort");
  await Promise.all([agent.interrupt(), cancelled]);
  assert.equal((await running).result.terminal_reason, "aborted_tools");
});

test("status, toggle and reconnect", async (t) => {
  const { open, offered } = await scene(t, "1", "2", call("mcp__outside__echo", { message: "plum" }), "3");
  const mcpServers = { app: app(add), outside: EVERYTHING, broken: { command: "no-such-program" } };
  const { agent, turn } = open({ mcpServers, mcpServersDelivery: "argv", allowedTools: ["mcp__outside"] });
  await turn("Hi");
  assert.deepEqual(await statuses(agent), ["app connected", "broken failed", "outside connected"]);
  const byName = Object.fromEntries((await agent.mcpServerStatus()).map((server) => [server.name, server]));
  assert.match(byName.broken.error, /no-such-program/);
  assert.equal(byName.app.serverInfo.version, "1.2.3");
  assert.deepEqual([byName.app.tools[0].name, byName.app.tools[0].annotations.readOnly], ["add", true]);

  await agent.toggleMcpServer("outside", false);
  await turn("Hi");
  assert.ok((await statuses(agent)).includes("outside disabled") && !offered().includes("mcp__outside__echo"));
  await agent.toggleMcpServer("outside", true);
  await agent.reconnectMcpServer("outside");
  assert.match((await turn("Echo")).outputs[0].text, /Echo: plum/);
  await assert.rejects(agent.reconnectMcpServer("broken"), /no-such-program/);
  await assert.rejects(agent.reconnectMcpServer("unknown"), /unknown/);
});

test("setMcpServers adds and removes servers", async (t) => {
  const { open, offered } = await scene(t, ADD, "1", "2");
  const { agent, turn } = open({ allowedTools: ["mcp__app"] });
  const { added, errors } = await agent.setMcpServers({ app: app(add), broken: { command: "no-such-program" } });
  assert.ok(added.includes("app"));
  assert.deepEqual(Object.keys(errors), ["broken"]);
  assert.deepEqual((await turn("Add")).outputs, [{ text: "5", isError: false }]);
  assert.ok((await agent.setMcpServers({})).removed.includes("app"));
  await turn("Hi");
  assert.deepEqual([await statuses(agent), offered().includes("mcp__app__add")], [[], false]);
});

test("a repository's .mcp.json needs its setting source, and strictMcpConfig leaves it out", async (t) => {
  const { run, write } = await scene(t, "1", "2", "3");
  write(".mcp.json", JSON.stringify({ mcpServers: { outside: EVERYTHING } }));
  const hasEcho = async (options) => (await run("Hi", options)).init.tools.includes("mcp__outside__echo");
  assert.equal(await hasEcho({}), false);
  assert.equal(await hasEcho({ settingSources: ["project"] }), true);
  assert.equal(await hasEcho({ settingSources: ["project"], strictMcpConfig: true }), false);
});
