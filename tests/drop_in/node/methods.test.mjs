// The methods of Query. Those for MCP are in mcp.test.mjs, and stopTask for a subagent in subagents.test.mjs.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { call, scene, WRITE } from "./support.mjs";

const names = (items) => items.map((item) => item.name);

test("the initialization result has what its readers need", async (t) => {
  const { open } = await scene(t);
  const { agent } = open({ agents: { critic: { description: "Finds faults", prompt: "Criticize" } } });
  const { output_style, available_output_styles } = await agent.initializationResult();
  assert.ok(available_output_styles.includes(output_style));
  const commands = names(await agent.supportedCommands());
  for (const name of ["clear", "compact", "commit", "review"]) assert.ok(commands.includes(name), name);
  assert.ok((await agent.supportedModels()).some((model) => model.value.includes("sonnet")));
  assert.ok(names(await agent.supportedAgents()).includes("critic"));
  assert.equal(typeof (await agent.accountInfo()), "object");
});

test("reinitialize keeps the conversation and its hooks", async (t) => {
  const { open, sent } = await scene(t, "First", "Second");
  let stops = 0;
  const count = async () => ({ continue: ++stops > 0 });
  const { agent, turn } = open({ hooks: { Stop: [{ hooks: [count] }] } });
  await turn("Remember plum");
  assert.ok((await agent.reinitialize()).commands.length > 0);
  await turn("Which fruit?");
  assert.match(sent(), /Remember plum/);
  assert.equal(stops, 2);
});

test("setModel and setMaxThinkingTokens apply to the next prompt", async (t) => {
  const { open, requests } = await scene(t, "1", "2", "3");
  const { agent, turn } = open();
  await turn("Hi");
  await agent.setModel("claude-haiku-4-5");
  await agent.setMaxThinkingTokens(3000);
  await turn("Hi");
  await agent.setModel();
  await turn("Hi");
  assert.deepEqual([requests[1].model, requests[1].thinking.budget_tokens], ["claude-haiku-4-5", 3000]);
  assert.equal(requests[2].model, requests[0].model);
});

test("setPermissionMode applies, and refuses a bypass that the launch did not allow", async (t) => {
  const { open, read } = await scene(t, WRITE, "Done");
  const { agent, turn } = open();
  await assert.rejects(agent.setPermissionMode("bypassPermissions"), /bypassPermissions/);
  assert.deepEqual(await agent.setPermissionMode("acceptEdits"), { mode: "acceptEdits" });
  await turn("Write");
  assert.equal(read("note.txt"), "written");
});

test("getContextUsage has the fields of its type", async (t) => {
  const { open } = await scene(t, "Hello");
  const { agent, turn } = open();
  await turn("Hi");
  const usage = await agent.getContextUsage({ detail: "full" });
  assert.ok(usage.totalTokens > 0 && usage.totalTokens < usage.maxTokens);
  assert.ok(usage.categories.some((category) => category.kind === "used" && category.tokens > 0));
  for (const list of ["gridRows", "memoryFiles", "mcpTools", "agents"]) assert.ok(Array.isArray(usage[list]), list);
});

test("rewindFiles previews, and then undoes a turn's edits", async (t) => {
  const { open, read, cwd } = await scene(t, WRITE, "Done");
  const { agent, turn } = open({ enableFileCheckpointing: true, permissionMode: "acceptEdits" });
  const uuid = crypto.randomUUID();
  await turn("Write", { uuid });
  const preview = await agent.rewindFiles(uuid, { dryRun: true });
  assert.deepEqual([preview.filesChanged, read("note.txt")], [[join(cwd, "note.txt")], "written"]);
  assert.deepEqual([(await agent.rewindFiles(uuid)).canRewind, read("note.txt")], [true, undefined]);
});

test("stopTask kills a background command", async (t) => {
  const { open } = await scene(t, call("Bash", { command: "sleep 600", run_in_background: true }), "Started");
  const { agent, turn, until } = open({ allowedTools: ["Bash"] });
  const [{ task_id, task_type }] = (await turn("Sleep")).all("task_started");
  await agent.stopTask(task_id);
  const { last } = await until("task_notification");
  assert.deepEqual([task_type, last.task_id, last.status], ["local_bash", task_id, "stopped"]);
});

test("/compact and /clear are announced", async (t) => {
  const { open, sent } = await scene(t, "Noted", "They like plums", "Hello");
  const { turn } = open();
  const before = await turn("I like plums");
  assert.equal((await turn("/compact")).all("compact_boundary")[0].compact_metadata.trigger, "manual");
  const { all, result } = await turn("/clear");
  assert.equal(all("conversation_reset")[0].new_conversation_id, result.session_id);
  assert.notEqual(result.session_id, before.result.session_id);
  await turn("Hi");
  assert.doesNotMatch(sent(), /plums/);
});

test("reloadSkills finds what was added since the start", async (t) => {
  const { open, useRepository, sent } = await scene(t, "1", "2");
  const { agent, turn } = open();
  await turn("Hi");
  useRepository();
  assert.ok(names((await agent.reloadSkills()).skills).includes("jam"));
  await turn("/jam");
  assert.match(sent(), /Boil for ten minutes/);
});

test("a method that helmline lacks is refused by name, and the session goes on", async (t) => {
  const { open } = await scene(t, "Still here");
  const { agent, turn } = open();
  const missing = {
    apply_flag_settings: () => agent.applyFlagSettings({ model: "haiku" }),
    update_settings: () => agent.updateSettings("localSettings", { outputStyle: "default" }),
    set_mcp_permission_mode_override: () => agent.setMcpPermissionModeOverride("any", "default"),
    seed_read_state: () => agent.seedReadState("a.txt", 1),
    background_tasks: () => agent.backgroundTasks(),
    reload_output_styles: () => agent.reloadOutputStyles(),
    reload_plugins: () => agent.reloadPlugins(),
    get_usage: () => agent.usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET(),
  };
  for (const [subtype, method] of Object.entries(missing)) await assert.rejects(method, new RegExp(subtype));
  // The SDK turns this one's refusal into null.
  assert.equal(await agent.readFile("a.txt"), null);
  assert.equal((await turn("Hi")).result.result, "Still here");
});
