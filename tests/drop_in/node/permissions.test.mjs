import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { createSdkMcpServer, tool } from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";
import { allow, call, deferred, scene, WRITE } from "./support.mjs";

test("canUseTool sees the call and can change it", async (t) => {
  const { run, read, cwd } = await scene(t, WRITE, "Done");
  const asked = [];
  const canUseTool = async (name, input, { toolUseID }) => {
    asked.push([name, input.file_path, toolUseID]);
    return { behavior: "allow", updatedInput: { ...input, content: "changed" } };
  };
  const { all } = await run("Write", { canUseTool });
  assert.deepEqual(asked, [["Write", join(cwd, "note.txt"), all("assistant")[0].message.content[0].id]]);
  assert.equal(read("note.txt"), "changed");
});

test("a denial is told to the model and listed in the result", async (t) => {
  const { run, read } = await scene(t, WRITE, "Done");
  const { outputs, result } = await run("Write", {
    canUseTool: async () => ({ behavior: "deny", message: "Not now" }),
  });
  assert.deepEqual(outputs, [{ text: "Not now", isError: true }]);
  assert.deepEqual([result.permission_denials[0].tool_name, read("note.txt")], ["Write", undefined]);
});

test("accepting the suggestions stops the asking", async (t) => {
  const touch = call("Bash", { command: "touch made" });
  const { run, read } = await scene(t, touch, touch, "Done");
  let asked = 0;
  const canUseTool = async (_name, _input, { suggestions }) => {
    asked++;
    return { behavior: "allow", updatedPermissions: suggestions };
  };
  await run("Touch twice", { canUseTool });
  assert.deepEqual([asked, read("made")], [1, ""]);
});

test("an interrupt withdraws a pending question", async (t) => {
  const { open, read } = await scene(t, WRITE);
  const asked = deferred();
  const { agent, turn } = open({ canUseTool: (_name, _input, { signal }) => new Promise(() => asked.resolve(signal)) });
  const running = turn("Write");
  const withdrawn = once(await asked.promise, "abort");
  await Promise.all([agent.interrupt(), withdrawn]);
  assert.deepEqual([(await running).result.terminal_reason, read("note.txt")], ["aborted_tools", undefined]);
});

for (const [name, options, written] of [
  ["nobody to ask", {}, undefined],
  ["dontAsk", { permissionMode: "dontAsk", canUseTool: allow }, undefined],
  ["permissionPrompts none", { permissionPrompts: "none", canUseTool: allow }, undefined],
  ["an allow rule", { allowedTools: ["Edit(*.txt)"] }, "written"],
  ["bypassPermissions", { permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true }, "written"],
]) {
  test(`with ${name}, a write is ${written ? "made" : "denied"}`, async (t) => {
    const { run, read } = await scene(t, WRITE, "Done");
    const { all } = await run("Write", options);
    assert.deepEqual([read("note.txt"), all("permission_denied").length], [written, written ? 0 : 1]);
  });
}

test("additionalDirectories can be read", async (t) => {
  const other = await scene(t);
  other.write("a.txt", "plum");
  const look = call("Read", { file_path: join(other.cwd, "a.txt") });
  const { run } = await scene(t, look, "Done", look, "Done");
  assert.ok((await run("Read")).outputs[0].isError);
  assert.match((await run("Read", { additionalDirectories: [other.cwd] })).outputs[0].text, /plum/);
});

test("an MCP tool can answer the questions", async (t) => {
  const { run, read } = await scene(t, call("Bash", { command: "touch made" }), WRITE, "Done");
  const approve = tool(
    "approve",
    "Decides",
    { tool_name: z.string(), input: z.any() },
    async ({ tool_name, input }) => {
      const answer =
        tool_name === "Write" ? { behavior: "allow", updatedInput: input } : { behavior: "deny", message: "No" };
      return { content: [{ type: "text", text: JSON.stringify(answer) }] };
    },
  );
  const mcpServers = { guard: createSdkMcpServer({ name: "guard", tools: [approve] }) };
  await run("Go", { mcpServers, permissionPromptToolName: "mcp__guard__approve" });
  assert.deepEqual([read("made"), read("note.txt")], [undefined, "written"]);
});

test("AskUserQuestion is answered through canUseTool", async (t) => {
  const options = ["Plum", "Quince"].map((label) => ({ label, description: "A fruit" }));
  const questions = [{ question: "Which fruit?", header: "Fruit", multiSelect: false, options }];
  const { run } = await scene(t, call("AskUserQuestion", { questions }), "Done");
  const canUseTool = async (_name, input) => ({
    behavior: "allow",
    updatedInput: { ...input, answers: { [input.questions[0].question]: "Quince" } },
  });
  const { outputs } = await run("Ask me", { canUseTool });
  assert.match(outputs[0].text, /Quince/);
});

test("plan mode writes nothing until the host approves the plan", async (t) => {
  const early = call("Write", { file_path: "early.txt", content: "" });
  const { run, read } = await scene(t, early, call("ExitPlanMode", { plan: "Write a note" }), WRITE, "Done");
  const asked = [];
  const canUseTool = async (name, input) => {
    asked.push([name, input.plan]);
    return { behavior: "allow" };
  };
  await run("Plan", { permissionMode: "plan", canUseTool });
  assert.deepEqual(asked, [
    ["ExitPlanMode", "Write a note"],
    ["Write", undefined],
  ]);
  assert.deepEqual([read("early.txt"), read("note.txt")], [undefined, "written"]);
});

test("TodoWrite needs no approval", async (t) => {
  const todos = [{ content: "Pick plums", status: "in_progress", activeForm: "Picking plums" }];
  const { run } = await scene(t, call("TodoWrite", { todos }), "Done");
  const { all, outputs } = await run("Plan");
  assert.equal(outputs[0].isError, false);
  assert.deepEqual(all("user")[0].tool_use_result.newTodos, todos);
});

test("the sandbox option keeps a command inside the workspace", async (t) => {
  const outside = await scene(t);
  const { run, read } = await scene(t, call("Bash", { command: `touch made ${outside.cwd}/made` }), "Done");
  await run("Go", { sandbox: { enabled: true }, settingsDelivery: "initialize", canUseTool: allow });
  assert.deepEqual([read("made"), outside.read("made")], ["", undefined]);
});
