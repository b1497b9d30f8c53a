import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { AbortError, SYSTEM_PROMPT_DYNAMIC_BOUNDARY, startup } from "@anthropic-ai/claude-agent-sdk";
import { call, collect, kindOf, scene, textOf, WRITE } from "./support.mjs";

test("a query gives init, the reply, a tool's result and one result", async (t) => {
  const { run, write, cwd } = await scene(t, call("Read", { file_path: "a.txt" }), "It says plum");
  write("a.txt", "plum");
  const { frames, init, outputs, result } = await run("What does a.txt say?");
  assert.deepEqual(frames.map(kindOf), ["init", "assistant", "user", "assistant", "result"]);
  assert.equal(init.cwd, cwd);
  assert.match(init.claude_code_version, /^\d+\.\d+\.\d+/);
  for (const list of ["tools", "mcp_servers", "slash_commands", "skills", "plugins", "agents"]) {
    assert.ok(Array.isArray(init[list]), list);
  }
  assert.match(outputs[0].text, /plum/);
  assert.deepEqual([result.subtype, result.result, result.num_turns], ["success", "It says plum", 2]);
  assert.deepEqual([result.usage.input_tokens, result.usage.output_tokens], [200, 20]);
  assert.ok(result.total_cost_usd > 0);
});

test("partial messages add up to the reply", async (t) => {
  const { run } = await scene(t, { thinking: "Hm", text: "One two\u2028 three" });
  const { all, result } = await run("Count", { includePartialMessages: true });
  const deltas = all("content_block_delta").map((frame) => frame.event.delta);
  assert.equal(deltas.map((delta) => delta.text ?? "").join(""), "One two\u2028 three");
  assert.equal(deltas[0].thinking, "Hm");
  assert.equal(all("message_stop").length, 1);
  assert.equal(result.result, "One two\u2028 three");
});

test("each form of system prompt reaches the model", async (t) => {
  const { run, requests } = await scene(t, "1", "2", "3");
  await run("Hi", { systemPrompt: "Be a pirate" });
  await run("Hi", { systemPrompt: ["Fixed part", SYSTEM_PROMPT_DYNAMIC_BOUNDARY, "Changing part"] });
  await run("Hi", { systemPrompt: { type: "preset", preset: "claude_code", append: "Rhyme always" } });
  const [plain, parts, preset] = requests.map((request) => textOf(request.system));
  assert.match(plain, /^Be a pirate/);
  assert.match(parts, /Fixed part\s+Changing part/);
  assert.match(preset, /^.{100,}Rhyme always/s);
});

test("model options reach the request", async (t) => {
  const { run, requests } = await scene(t, "1", "2", "3");
  await run("Hi", {
    model: "claude-opus-4-7",
    effort: "low",
    thinking: { type: "adaptive", display: "omitted" },
    betas: ["context-1m-2025-08-07"],
  });
  await run("Hi", { model: "claude-haiku-4-5", thinking: { type: "enabled", budgetTokens: 2000 } });
  await run("Hi", { model: "claude-haiku-4-5", thinking: { type: "disabled" } });
  const [adaptive, budget, off] = requests;
  assert.deepEqual([adaptive.model, adaptive.output_config.effort], ["claude-opus-4-7", "low"]);
  assert.deepEqual(adaptive.thinking, { type: "adaptive", display: "omitted" });
  assert.match(adaptive.headers["anthropic-beta"], /context-1m-2025-08-07/);
  assert.equal(budget.thinking.budget_tokens, 2000);
  assert.equal(off.thinking?.type ?? "disabled", "disabled");
});

test("a task budget reaches the request", async (t) => {
  const { run, requests } = await scene(t, "1");
  await run("Hi", { model: "claude-opus-4-7", taskBudget: { total: 50000 } });
  assert.equal(requests[0].output_config.task_budget.total, 50000);
});

test("tools and disallowedTools choose what the model is offered", async (t) => {
  const { run, offered } = await scene(t, "1", "2", "3");
  await run("Hi", { tools: ["Read", "Grep"] });
  assert.deepEqual(offered().sort(), ["Grep", "Read"]);
  await run("Hi", { tools: [] });
  assert.deepEqual(offered(), []);
  await run("Hi", { tools: { type: "preset", preset: "claude_code" }, disallowedTools: ["Bash"] });
  assert.ok(offered().includes("Edit") && !offered().includes("Bash"));
});

test("structured output is checked against the schema, and asked for again", async (t) => {
  const { run } = await scene(t, call("StructuredOutput", { count: "many" }), call("StructuredOutput", { count: 3 }));
  const schema = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
  const { result } = await run("Count", { outputFormat: { type: "json_schema", schema } });
  assert.deepEqual(result.structured_output, { count: 3 });
});

test("a provider's failure is an error result, and the SDK throws its cause", async (t) => {
  const { fail } = await scene(t, { error: { status: 401, message: "The key is wrong" } });
  const { result, error } = await fail("Hi");
  assert.deepEqual([result.subtype, result.is_error, result.api_error_status], ["error_during_execution", true, 401]);
  assert.match(error.message, /The key is wrong/);
});

test("a retry is announced, and the fallback model takes over", async (t) => {
  const overloaded = { error: { status: 529, message: "Overloaded" } };
  const { run, requests } = await scene(t, overloaded, overloaded, "Done");
  const env = { CLAUDE_CODE_MAX_RETRIES: "1" };
  const { all, result } = await run("Hi", { model: "opus", fallbackModel: "claude-haiku-4-5", env });
  assert.equal(all("api_retry")[0].error_status, 529);
  assert.deepEqual([requests.at(-1).model, result.result], ["claude-haiku-4-5", "Done"]);
});

test("the turn and budget limits end a query", async (t) => {
  const look = call("Glob", { pattern: "*" });
  const { fail } = await scene(t, look, look);
  assert.equal((await fail("Look", { maxTurns: 1 })).result.subtype, "error_max_turns");
  assert.equal((await fail("Look", { maxBudgetUsd: 0.000001 })).result.subtype, "error_max_budget_usd");
});

test("interrupt ends a stalled turn, and the next one works", async (t) => {
  const { open } = await scene(t, { text: "Once upon", stall: true }, "Back");
  const { agent, send, until, turn } = open({ includePartialMessages: true });
  send("Tell a story");
  await until("content_block_delta");
  assert.deepEqual((await agent.interrupt()).still_queued, []);
  const { result } = await until("result");
  assert.deepEqual([result.subtype, result.terminal_reason], ["error_during_execution", "aborted_streaming"]);
  assert.equal((await turn("Again")).result.result, "Back");
});

test("an abort controller ends the query", async (t) => {
  const { fail, read } = await scene(t, WRITE);
  const abortController = new AbortController();
  const canUseTool = () => new Promise(() => abortController.abort());
  assert.ok((await fail("Write", { abortController, canUseTool })).error instanceof AbortError);
  assert.equal(read("note.txt"), undefined);
});

test("prompts that wait each get their own result", async (t) => {
  const { open } = await scene(t, "First", "Second");
  const { send, until } = open();
  const uuids = [crypto.randomUUID(), crypto.randomUUID()];
  for (const uuid of uuids) send("Go", { uuid, origin: { kind: "human" } });
  for (const uuid of uuids) {
    const { result } = await until("result");
    assert.deepEqual([result.user_message_uuid, result.origin], [uuid, { kind: "human" }]);
  }
});

test("startup warms a process for a later query", async (t) => {
  const { options } = await scene(t, "Warm");
  const warm = await startup({ options: options() });
  assert.equal((await collect(warm.query("Hi"))).at(-1).result, "Warm");
});

for (const settingsDelivery of ["argv", "initialize"]) {
  test(`settings apply when they travel by ${settingsDelivery}`, async (t) => {
    const { run, read } = await scene(t, call("Bash", { command: "echo $FRUIT > note.txt" }), "Done");
    const settings = { model: "claude-haiku-4-5", env: { FRUIT: "plum" }, permissions: { allow: ["Bash", "Edit"] } };
    const { init } = await run("Go", { settings, settingsDelivery });
    assert.deepEqual([init.model, read("note.txt")], ["claude-haiku-4-5", "plum\n"]);
  });
}

test("a deny rule in managed settings beats an allow rule", async (t) => {
  const { run, read } = await scene(t, WRITE, "Done");
  const managedSettings = { permissions: { deny: ["Edit(note.txt)"] } };
  const { result } = await run("Go", { managedSettings, allowedTools: ["Write"] });
  assert.deepEqual([result.permission_denials.length, read("note.txt")], [1, undefined]);
});

test("debugFile gets the log", async (t) => {
  const { run, read, cwd } = await scene(t, "Done");
  await run("Hi", { debugFile: join(cwd, "debug.log") });
  assert.ok(read("debug.log"));
});
