import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { HOOK_EVENTS } from "@anthropic-ai/claude-agent-sdk";
import { allow, call, scene, WRITE } from "./support.mjs";

const on = (hook, fields) => [{ hooks: [hook], ...fields }];
const says = (fields) => async (input) => ({ hookSpecificOutput: { hookEventName: input.hook_event_name, ...fields } });
const commandHook = (event, command) => ({
  settings: { hooks: { [event]: on({ type: "command", command }) } },
  settingsDelivery: "initialize",
  includeHookEvents: true,
});

test("every event can be registered, and a turn's fire in order", async (t) => {
  const { run, cwd } = await scene(t, WRITE, call("Read", { file_path: "missing" }), "Done");
  const inputs = [];
  const record = async (input) => {
    inputs.push(input);
    return {};
  };
  const hooks = Object.fromEntries(HOOK_EVENTS.map((event) => [event, on(record)]));
  const { result } = await run("Write", { hooks, permissionMode: "acceptEdits" });
  const turn = inputs.filter((input) => !input.hook_event_name.startsWith("Session"));
  assert.equal(
    turn.map((input) => input.hook_event_name).join(" "),
    "UserPromptSubmit PreToolUse PostToolUse PostToolBatch PreToolUse PostToolUseFailure PostToolBatch Stop",
  );
  for (const input of turn) assert.deepEqual([input.session_id, input.cwd], [result.session_id, cwd]);
  assert.deepEqual([turn[0].prompt, turn[1].tool_name, turn.at(-1).last_assistant_message], ["Write", "Write", "Done"]);
  assert.ok(existsSync(turn.at(-1).transcript_path));
});

test("PreToolUse denies the calls that it matches, and allows and changes others", async (t) => {
  const { run, read } = await scene(t, call("Bash", { command: "touch made" }), WRITE, "Done");
  const updatedInput = { file_path: "note.txt", content: "changed" };
  const PreToolUse = [
    ...on(says({ permissionDecision: "deny", permissionDecisionReason: "No shell" }), { matcher: "Bash" }),
    ...on(says({ permissionDecision: "allow", updatedInput }), { matcher: "Write|Edit" }),
  ];
  const { outputs } = await run("Go", { hooks: { PreToolUse } });
  assert.match(outputs[0].text, /No shell/);
  assert.deepEqual([read("made"), read("note.txt")], [undefined, "changed"]);
});

test("a guard that throws blocks the call", async (t) => {
  const { run, read } = await scene(t, WRITE, "Done");
  const hooks = { PreToolUse: on(() => Promise.reject(new Error("Broken"))) };
  const { outputs } = await run("Write", { hooks, permissionMode: "acceptEdits" });
  assert.deepEqual([outputs[0].isError, read("note.txt")], [true, undefined]);
});

test("a deferred call ends the turn without running", async (t) => {
  const { run, read } = await scene(t, WRITE);
  const { result } = await run("Write", { hooks: { PreToolUse: on(says({ permissionDecision: "defer" })) } });
  assert.deepEqual([result.deferred_tool_use.name, read("note.txt")], ["Write", undefined]);
});

test("hooks add context, and Stop can make the model go on", async (t) => {
  const { run, sent } = await scene(t, "Half", "Whole");
  const Stop = on(async (input) => (input.stop_hook_active ? {} : { decision: "block", reason: "Finish the job" }));
  const UserPromptSubmit = on(says({ additionalContext: "The user likes plums" }), { onFailure: "block" });
  const { result } = await run("Go", { hooks: { Stop, UserPromptSubmit } });
  assert.match(sent(), /The user likes plums.*Finish the job/);
  assert.equal(result.result, "Whole");
});

test("a command hook reads its input, blocks with exit code 2, and is reported", async (t) => {
  const { run, read } = await scene(t, WRITE, "Done");
  const guard = commandHook("PreToolUse", 'cat > "$CLAUDE_PROJECT_DIR/input.json"; echo Forbidden >&2; exit 2');
  const { all, outputs } = await run("Write", { ...guard, permissionMode: "acceptEdits" });
  assert.match(outputs[0].text, /Forbidden/);
  assert.deepEqual([JSON.parse(read("input.json")).tool_input.content, read("note.txt")], ["written", undefined]);
  const [[started], [response]] = [all("hook_started"), all("hook_response")];
  assert.deepEqual([started.hook_name, started.hook_event], ["PreToolUse:Write", "PreToolUse"]);
  assert.deepEqual([response.hook_id, response.exit_code, response.outcome], [started.hook_id, 2, "error"]);
  assert.equal(response.stderr.trim(), "Forbidden");
});

test("what a SessionStart command prints is context", async (t) => {
  const { run, sent } = await scene(t, "Done");
  const { all } = await run("Hi", { ...commandHook("SessionStart", "echo Plum season"), includeHookEvents: false });
  assert.match(sent(), /Plum season/);
  assert.equal(all("hook_response")[0].outcome, "success");
});

test("the events of a session, a question and a compaction fire too", async (t) => {
  const { open, read } = await scene(t, WRITE, "Done", "A note was written");
  const fired = new Set();
  const record = async (input) => ({ continue: fired.add(input.hook_event_name).size > 0 });
  const events = ["SessionStart", "Notification", "PreCompact", "PostCompact"];
  const hooks = Object.fromEntries(events.map((event) => [event, on(record)]));
  const { turn } = open({ hooks, canUseTool: allow });
  await turn("Write");
  await turn("/compact");
  assert.deepEqual([[...fired], read("note.txt")], [events, "written"]);
});

test("PermissionRequest can answer in place of canUseTool", async (t) => {
  const { run, read } = await scene(t, WRITE, "Done");
  const PermissionRequest = on(says({ decision: { behavior: "deny", message: "Not today" } }));
  const { outputs } = await run("Write", { hooks: { PermissionRequest }, canUseTool: allow });
  assert.match(outputs[0].text, /Not today/);
  assert.equal(read("note.txt"), undefined);
});

test("a SessionEnd command runs before the query ends", async (t) => {
  const { run, read } = await scene(t, "Done");
  await run("Hi", commandHook("SessionEnd", "cat > input.json"));
  assert.equal(JSON.parse(read("input.json")).hook_event_name, "SessionEnd");
});
