import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { getSessionMessages, getSubagentMessages, listSubagents } from "@anthropic-ai/claude-agent-sdk";
import { call, deferred, scene, textOf, WRITE } from "./support.mjs";

const TASK = "Survey the orchard";
const agents = {
  scout: {
    description: "Looks around",
    prompt: "You are a scout",
    tools: ["Glob", "Write"],
    model: "claude-haiku-4-5",
  },
};
const delegate = (more) => call("Agent", { description: "Survey", prompt: TASK, subagent_type: "scout", ...more });
const child = (reply) => ({ ...reply, to: TASK });
const SURVEY = [delegate(), child(call("Glob", { pattern: "*" })), child({ text: "Nine trees" }), "Done"];
const childTexts = (frames) =>
  frames.filter((frame) => frame.parent_tool_use_id).map((frame) => textOf(frame.message.content));

test("a subagent has its own prompt, tools and model, and reports to its parent", async (t) => {
  const { run, requests, offered, sent } = await scene(t, ...SURVEY);
  const { init, all, frames, outputs, result } = await run("Remember plums", { agents });
  assert.ok(init.agents.includes("scout"));
  assert.match(textOf(requests[1].system), /You are a scout/);
  assert.deepEqual([requests[1].model, offered(1).sort()], ["claude-haiku-4-5", ["Glob", "Write"]]);
  assert.doesNotMatch(sent(1), /Remember plums/);
  assert.match(outputs.at(-1).text, /Nine trees/);

  const { id } = all("assistant")[0].message.content[0];
  const [[started], [progress], [ended]] = ["task_started", "task_progress", "task_notification"].map(all);
  assert.deepEqual([started.tool_use_id, started.task_type, started.description], [id, "local_agent", "Survey"]);
  assert.deepEqual([progress.task_id, progress.last_tool_name], [started.task_id, "Glob"]);
  assert.deepEqual([ended.task_id, ended.status, ended.usage.tool_uses], [started.task_id, "completed", 1]);
  assert.ok(frames.every((frame) => !frame.parent_tool_use_id || frame.parent_tool_use_id === id));
  assert.deepEqual(childTexts(frames), [TASK, "[tool_use]", "[tool_result]"]);
  assert.equal(result.modelUsage["claude-haiku-4-5"].inputTokens, 200);
});

test("forwardSubagentText adds the subagent's text", async (t) => {
  const { run } = await scene(t, ...SURVEY);
  const { frames } = await run("Go", { agents, forwardSubagentText: true });
  assert.equal(childTexts(frames).at(-1), "Nine trees");
});

test("hooks and the session helpers know a subagent's transcript", async (t) => {
  const { run, cwd: dir } = await scene(t, ...SURVEY);
  const inputs = [];
  const record = [{ hooks: [async (input) => ({ continue: inputs.push(input) > 0 })] }];
  const hooks = { SubagentStart: record, PreToolUse: [{ ...record[0], matcher: "Glob" }], SubagentStop: record };
  const { result, all } = await run("Go", { agents, hooks });
  const [id] = await listSubagents(result.session_id, { dir });
  assert.deepEqual(
    inputs.map((input) => [input.hook_event_name, input.agent_id, input.agent_type]),
    Object.keys(hooks).map((event) => [event, id, "scout"]),
  );
  assert.ok(existsSync(inputs[2].agent_transcript_path));
  const messages = await getSubagentMessages(result.session_id, id, { dir });
  assert.deepEqual(
    messages.map(({ message }) => textOf(message.content)),
    [TASK, "[tool_use]", "[tool_result]", "Nine trees"],
  );
  assert.equal(messages[0].parent_tool_use_id, all("task_started")[0].tool_use_id);
  assert.equal((await getSessionMessages(result.session_id, { dir })).length, 4);
});

test("a subagent has no more permission than its parent", async (t) => {
  const { run, read } = await scene(t, delegate(), child(WRITE), child({ text: "Refused" }), "Done");
  const asked = [];
  const canUseTool = async (name, _input, { agentID }) => {
    asked.push([name, typeof agentID]);
    return { behavior: "deny", message: "No" };
  };
  await run("Go", { agents: { scout: { ...agents.scout, permissionMode: "bypassPermissions" } }, canUseTool });
  assert.deepEqual([asked, read("note.txt")], [[["Write", "string"]], undefined]);
});

test("a background subagent outlasts the turn, and its report starts another", async (t) => {
  const replies = [delegate({ run_in_background: true }), child(WRITE), child({ text: "Nine trees" })];
  const { open, read, sent } = await scene(t, ...replies, "Started", "It found nine");
  const approval = deferred();
  const { turn, until } = open({ agents, canUseTool: () => approval.promise });
  const first = await turn("Go");
  assert.deepEqual([first.result.result, first.all("task_started")[0].is_backgrounded], ["Started", true]);
  approval.resolve({ behavior: "allow" });
  const { all, result } = await until("result");
  assert.deepEqual([all("task_notification")[0].status, read("note.txt")], ["completed", "written"]);
  assert.deepEqual([result.result, result.origin.kind], ["It found nine", "task-notification"]);
  assert.match(sent(), /Nine trees/);
});

test("stopTask ends a background subagent", async (t) => {
  const replies = [delegate({ run_in_background: true }), child({ text: "So", stall: true }), "Started", "Stopped"];
  const { open } = await scene(t, ...replies);
  const { agent, turn, until } = open({ agents });
  const [{ task_id }] = (await turn("Go")).all("task_started");
  await agent.stopTask(task_id);
  const { all, last } = await until("task_notification");
  assert.deepEqual([all("task_updated").at(-1).patch.status, last.status], ["killed", "stopped"]);
});

test("an interrupt stops a foreground subagent with its parent", async (t) => {
  const { open } = await scene(t, delegate(), child({ text: "So", stall: true }));
  const { agent, send, until } = open({ agents });
  send("Go");
  await until("task_started");
  await agent.interrupt();
  const { all, result } = await until("result");
  assert.deepEqual([all("task_notification")[0].status, result.terminal_reason], ["stopped", "aborted_tools"]);
});

test("the agent option makes a definition the main agent", async (t) => {
  const { run, requests, offered } = await scene(t, "Done");
  await run("Hi", { agents, agent: "scout" });
  assert.match(textOf(requests[0].system), /You are a scout/);
  assert.deepEqual([requests[0].model, offered().sort()], ["claude-haiku-4-5", ["Glob", "Write"]]);
});
