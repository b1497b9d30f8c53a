// What is on disk: a repository set up for Claude Code, and a plugin.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, EVERYTHING, here, scene } from "./support.mjs";

const project = { settingSources: ["project"] };
const plugin = { type: "local", path: here("fixtures/plugin") };
const env = { EVERYTHING: EVERYTHING.args[0] };

test("a repository's instructions, agents, commands, skills and hooks load", async (t) => {
  const { run, useRepository, sent, read } = await scene(t, "Done");
  useRepository();
  const { init } = await run("Hi", project);
  assert.ok(init.agents.includes("taster") && init.skills.includes("jam") && init.slash_commands.includes("farm:pick"));
  assert.match(sent(), /Weigh fruit in grams/);
  assert.equal(read("hook-ran"), "");
});

test("with no setting sources, none of it loads", async (t) => {
  const { run, useRepository, sent, read } = await scene(t, "Done");
  useRepository();
  const { init } = await run("Hi", { settingSources: [] });
  assert.doesNotMatch(JSON.stringify(init) + sent(), /taster|\bjam\b|farm:pick|grams/);
  assert.equal(read("hook-ran"), undefined);
});

test("unless its source is named, a repository runs no hook, and a notice says so", async (t) => {
  const { run, useRepository, read } = await scene(t, "Done");
  useRepository();
  const { init, all } = await run("Hi");
  assert.deepEqual([init.skills.includes("jam"), read("hook-ran")], [true, undefined]);
  assert.match(all("informational")[0].content, /hooks/);
});

test("projectConfigRoot takes the configuration from another folder", async (t) => {
  const [{ run }, other] = [await scene(t, "Done"), await scene(t)];
  other.useRepository();
  const { init } = await run("Hi", { ...project, projectConfigRoot: other.cwd });
  assert.ok(init.skills.includes("jam"));
});

test("a command is expanded with its arguments, unless prompts are verbatim", async (t) => {
  const { run, useRepository, sent } = await scene(t, "1", "2");
  useRepository();
  await run("/farm:pick plums today", project);
  assert.match(sent(), /Pick the plums\. The order was: plums today/);
  await run("/farm:pick plums today", { ...project, verbatimPrompts: true });
  assert.doesNotMatch(sent(), /The order was/);
});

test("a skill's body reaches the model only when it is used", async (t) => {
  const { run, useRepository, sent } = await scene(t, call("Skill", { skill: "jam" }), "Done");
  useRepository();
  await run("Make jam", { ...project, skills: "all" });
  assert.match(sent(0), /Turns fruit into jam/);
  assert.doesNotMatch(sent(0), /Boil for ten minutes/);
  assert.match(sent(1), /Boil for ten minutes/);
});

test("a list of skills hides the others", async (t) => {
  const { run, useRepository, sent } = await scene(t, call("Skill", { skill: "jam" }), "Done");
  useRepository();
  await run("Make jam", { ...project, skills: ["cider"] });
  assert.match(sent(), /Turns apples into cider/);
  assert.doesNotMatch(sent(), /Turns fruit into jam|Boil for ten minutes/);
});

for (const pluginDelivery of ["argv", "initialize"]) {
  test(`a plugin that travels by ${pluginDelivery} brings commands, agents, skills, hooks and servers`, async (t) => {
    const { run, sent } = await scene(t, "Done");
    const { init } = await run("/orchard:prune pears", { plugins: [plugin], pluginDelivery, env });
    assert.deepEqual([init.plugins[0].name, init.plugins[0].path], ["orchard", plugin.path]);
    assert.ok(init.agents.includes("orchard:keeper") && init.skills.includes("orchard:graft"));
    assert.deepEqual([init.mcp_servers[0].name, init.mcp_servers[0].status], ["plugin:orchard:shed", "connected"]);
    assert.ok(init.tools.includes("mcp__plugin_orchard_shed__echo"));
    assert.match(sent(), /Prune the pears/);
    assert.match(sent(), /Frost is expected/);
  });

  test(`skipMcpDiscovery by ${pluginDelivery} leaves out a plugin's servers`, async (t) => {
    const { run } = await scene(t, "Done");
    const { init } = await run("Hi", { plugins: [{ ...plugin, skipMcpDiscovery: true }], pluginDelivery, env });
    assert.deepEqual([init.skills.includes("orchard:graft"), init.mcp_servers], [true, []]);
  });
}
