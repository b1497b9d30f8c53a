import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Client, type PermissionCallback, query, type Tool, tool } from "helmline";
import { callTool } from "helmline/testing";
import { z } from "zod";
import { serveModel } from "./model.js";
import { collect, connect, deferred, scripted, toolResults, WRITE } from "./support.js";

function fail(): never {
  throw new Error("It broke");
}

const add = tool({
  name: "add",
  description: "Adds two numbers",
  input: z.object({ a: z.number(), b: z.number().default(10) }),
  run: ({ a, b }) => a + b,
});

const permissionCases: [string, PermissionCallback | undefined, string[]][] = [
  ["true allows", (request) => request.tool_name === "Write", ["note.txt"]],
  [
    "an approval can change the input",
    async () => ({ behavior: "allow", updatedInput: { file_path: "other", content: "" } }),
    ["other"],
  ],
  ["false denies", () => false, []],
  ["a throw denies", fail, []],
  ["no answer denies", () => undefined as never, []],
  ["an answer that is not JSON denies", () => ({ behavior: "allow", updatedInput: 1n }), []],
  ["no callback denies", undefined, []],
];
for (const [name, canUseTool, files] of permissionCases) {
  test(`permission: ${name}`, async (t) => {
    const options = scripted(t, WRITE, "Done");
    const { denials } = await query("Write", { ...options, canUseTool });
    assert.deepEqual([readdirSync(options.cwd), denials.length], [files, 1 - files.length]);
  });
}

test("a tool runs without asking, on input that its schema has parsed", async (t) => {
  const options = scripted(t, callTool("mcp__app__add", { a: 1 }), callTool("mcp__app__add", { a: "x" }), "Done");
  const [sum, refusal] = toolResults(await collect(query("Add", { ...options, tools: [add] })));
  assert.deepEqual(sum, { text: "11", isError: false });
  assert.ok(refusal?.isError);
  assert.match(refusal.text, /number/);
});

test("the model is shown a tool's description and schema", async (t) => {
  const { options, requests } = await serveModel(t, ["OK"]);
  await query("Hi", { ...options, tools: [add], builtinTools: [] });
  const [{ function: shown }] = JSON.parse(requests[0] ?? "").tools;
  assert.deepEqual(
    [shown.name, shown.description, shown.parameters.required],
    ["mcp__app__add", add.description, ["a"]],
  );
});

test("a tool's value or error becomes its result", async (t) => {
  const cases: [Tool["run"], RegExp, boolean][] = [
    [(input) => input, /^{"n":1}$/, false],
    [async () => "a\u2028b\ud83d", /^a\u2028b\ufffd$/, false],
    [() => ({ content: [{ type: "text", text: "As MCP" }], isError: true }), /^As MCP$/, true],
    [fail, /It broke/, true],
    [() => "x".repeat(64 << 20), /64 MiB/, true],
  ];
  const tools = cases.map(([run], i) => tool({ name: `t${i}`, description: "A case", input: { type: "object" }, run }));
  const options = scripted(t, ...tools.map(({ name }) => callTool(`mcp__app__${name}`, { n: 1 })), "Done");
  const results = toolResults(await collect(query("Go", { ...options, tools })));
  for (const [i, [, text, isError]] of cases.entries()) {
    assert.match(results[i]?.text ?? "", text);
    assert.equal(results[i]?.isError, isError);
  }
});

test("a tool that needs approval does not run without it, even if it is read-only", async (t) => {
  const run = t.mock.fn();
  const tools = [tool({ name: "secret", description: "Tells", needsApproval: true, readOnly: true, run })];
  const options = { ...scripted(t, callTool("mcp__app__secret"), "Done"), tools };
  await query("Go", options);
  assert.equal(run.mock.callCount(), 0);
  await query("Go", { ...options, canUseTool: () => true });
  assert.equal(run.mock.callCount(), 1);
});

test("read-only tools run side by side", async (t) => {
  const met = deferred<string>();
  const tools = [
    tool({ name: "wait", description: "Waits", readOnly: true, run: () => met.promise }),
    tool({ name: "meet", description: "Ends the wait", readOnly: true, run: () => met.resolve("Met") }),
  ];
  const options = scripted(t, { tools: tools.map(({ name }) => ({ name: `mcp__app__${name}`, input: {} })) }, "Done");
  assert.ok(toolResults(await collect(query("Go", { ...options, tools }))).some(({ text }) => text === "Met"));
});

test("an interrupt aborts a running tool's signal", async (t) => {
  await using client = connect(t, callTool("mcp__app__wait"));
  const started = deferred<AbortSignal>();
  const run: Tool["run"] = (_, { signal }) => new Promise(() => started.resolve(signal));
  const session = await client.session({ tools: [{ name: "wait", description: "Waits", run }] });
  const turn = session.prompt("Go");
  const aborted = once(await started.promise, "abort");
  await session.interrupt();
  await aborted;
  await assert.rejects(turn.then(), { code: "interrupted" });
});

test("hooks run in order, where their matcher fits", async (t) => {
  const seen: string[] = [];
  const note = (input: { hook_event_name: string }) => void seen.push(input.hook_event_name);
  await query("Write", {
    ...scripted(t, WRITE, "Done"),
    permissionMode: "acceptEdits",
    hooks: {
      SessionStart: note,
      UserPromptSubmit: note,
      PreToolUse: [
        { matcher: "Bash", run: fail },
        { matcher: "Edit|Write", run: note },
      ],
      PostToolUse: note,
      Stop: note,
      SessionEnd: note,
    },
  });
  assert.deepEqual(seen, ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"]);
});

test("a query waits for its SessionEnd hook", async (t) => {
  const options = scripted(t, "Hello");
  const seen: string[] = [];
  const SessionEnd = async () => void seen.push(await setTimeout(50, "Saved"));
  await query("Hi", { ...options, hooks: { SessionEnd } });
  assert.deepEqual(seen, ["Saved"]);
});

test("a guard hook blocks a call by its answer, by throwing, or by taking too long", async (t) => {
  const options = { ...scripted(t, WRITE, "Done"), permissionMode: "acceptEdits" } as const;
  const deny = () => ({ hookSpecificOutput: { permissionDecision: "deny" } }) as const;
  const misplaced = () => ({ permissionDecision: "deny" }) as never;
  const misspelt = () => ({ hookSpecificOutput: { permission_decision: "deny" } }) as never;
  const unprintable = () => Promise.reject(Object.create(null));
  for (const PreToolUse of [
    deny,
    misplaced,
    misspelt,
    fail,
    unprintable,
    { timeout: 0.05, run: () => new Promise<void>(() => {}) },
  ]) {
    const [result] = toolResults(await collect(query("Write", { ...options, hooks: { PreToolUse } })));
    assert.deepEqual([result?.isError, readdirSync(options.cwd)], [true, []]);
  }
});

test("a session adds to the hooks and variables of its client", async (t) => {
  const options = scripted(t, WRITE, callTool("Bash", { command: "echo $A$B" }), "Done");
  const guard = { matcher: "Write", run: fail };
  await using client = new Client({
    ...options,
    allowedTools: ["Write", "Bash"],
    env: { A: "1" },
    hooks: { PreToolUse: guard },
  });
  const seen: unknown[] = [];
  const session = await client.session({
    env: { B: "2" },
    hooks: { PreToolUse: (input) => void seen.push(input.tool_name) },
  });
  const [write, echo] = toolResults(await collect(session.prompt("Go")));
  assert.deepEqual([write?.isError, echo?.text, seen], [true, "12", ["Write", "Bash"]]);
});

test("a bad tool, hook, rule or schema is refused before anything runs", async (t) => {
  await using client = connect(t);
  const withoutJsonSchema = { "~standard": { vendor: "old", validate: (value: unknown) => ({ value }) } };
  for (const options of [
    { tools: [add, add] },
    { tools: [{ ...add, name: "add,Bash" }] },
    { tools: [{ ...add, input: withoutJsonSchema }] },
    { tools: ["Read"] as never },
    { disallowedTools: "Bash" as never },
    { output: { safe: z.boolean() } },
    { hooks: { preToolUse: fail } as never },
  ]) {
    await assert.rejects(client.session(options), { name: "RequestError", code: "invalid_option" });
  }
});
