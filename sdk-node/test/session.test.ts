import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Client, query } from "helmline";
import { callTool } from "helmline/testing";
import { serveModel } from "./model.js";
import { collect, connect, gate, scripted, WRITE } from "./support.js";

test("each of many sessions and queued prompts gets only its own frames", async (t) => {
  await using client = connect(t, "First", "Second");
  const sessions = await Promise.all(Array.from({ length: 20 }, () => client.session()));
  const turns = sessions.map((session) => ({ session, one: session.prompt("1"), two: session.prompt("2") }));
  for (const { session, one, two } of turns) {
    assert.deepEqual(await collect(two.text()), ["Second"]);
    assert.deepEqual(new Set((await collect(one)).map((frame) => frame.session_id)), new Set([session.id]));
  }
});

test("a steer joins the running turn and shares its result", async (t) => {
  await using client = connect(t, WRITE, "Both done");
  const { canUseTool, asked, allow } = gate();
  const session = await client.session({ canUseTool });
  const turn = session.prompt("One");
  await asked;
  const steer = session.steer("And two");
  allow();
  assert.equal((await collect(steer.text())).join(""), "Both done");
  assert.deepEqual((await turn).frame.user_message_uuids, [turn.id, steer.id]);
});

test("an interrupt fails the running turn, can withdraw the rest, and leaves the session usable", async (t) => {
  await using client = connect(t, WRITE, "Next");
  const { canUseTool, asked } = gate();
  const session = await client.session({ canUseTool });
  const [running, waiting] = [session.prompt("One"), session.prompt("Two")];
  await asked;
  await session.interrupt({ cancelQueued: true });
  await assert.rejects(running.then(), { name: "TurnError", code: "interrupted" });
  await assert.rejects(waiting.then(), { code: "cancelled" });
  assert.equal((await session.prompt("Three")).text, "Next");
});

test("the model and the mode can change, and a fork keeps them", async (t) => {
  await using client = connect(t, "Hello");
  const session = await client.session({ name: "original" });
  const model = await session.setModel("haiku");
  await session.setPermissionMode("plan");
  await assert.rejects(session.setPermissionMode("bypassPermissions"), { name: "RequestError" });
  const [init] = await collect(session.prompt("Hi"));
  const [forkInit] = await collect((await session.fork()).prompt("Hi"));
  for (const frame of [init, forkInit]) {
    assert.ok(frame?.type === "system" && frame.subtype === "init");
    assert.deepEqual([frame.model, frame.permissionMode], [model, "plan"]);
  }
});

test("a session is resumed right after its query, and a fork goes its own way", async (t) => {
  const { options, requests } = await serveModel(t, ["OK"]);
  const { sessionId } = await query("<first>", options);
  await using client = new Client(options);
  const session = await client.session({ resume: sessionId });
  const fork = await session.fork();
  await fork.prompt("<fork>");
  await session.prompt("<original>");
  assert.equal(session.id, sessionId);
  assert.notEqual(fork.id, sessionId);
  assert.deepEqual(
    requests.map((body) => body.match(/<(first|fork|original)>/g)?.join("")),
    ["<first>", "<first><fork>", "<first><original>"],
  );
});

test("stored sessions are listed across pages, renamed and deleted", async (t) => {
  await using client = connect(t, "Hello");
  const store = async () => {
    await using session = await client.session();
    return (await session.prompt("Hi")).sessionId;
  };
  const [renamed = "", deleted = "", ...others] = await Promise.all(Array.from({ length: 53 }, store));
  await client.renameSession(renamed, "Kept");
  await client.deleteSession(deleted);
  const listed = await client.listSessions();
  assert.deepEqual(listed.map((info) => info.session_id).sort(), [renamed, ...others].sort());
  assert.equal(listed.find((info) => info.session_id === renamed)?.name, "Kept");
  assert.equal((await client.listSessions({ allWorkspaces: true, limit: 3 })).length, 3);
  await assert.rejects(client.readSession(deleted), { name: "RequestError", code: "session_not_found" });
});

test("a stored session is read across pages", async (t) => {
  await using client = connect(t, "One", "Two", "Three");
  const session = await client.session();
  const turns = [1, 2, 3].map(() => session.prompt("x".repeat(400_000)));
  await Promise.all(turns);
  const messages = await client.readSession(session.id);
  assert.equal(messages.length, 6);
  assert.deepEqual(
    messages.filter((message) => message.type === "user").map((message) => message.uuid),
    turns.map((turn) => turn.id),
  );
});

test("files are rewound to a turn", async (t) => {
  const options = scripted(t, WRITE, "Done");
  await using client = new Client(options);
  const session = await client.session({ permissionMode: "acceptEdits" });
  const [turn, note] = [session.prompt("Write"), join(options.cwd, "note.txt")];
  await turn;
  assert.deepEqual((await session.rewindFiles(turn.id, { dryRun: true })).filesChanged, [note]);
  assert.ok(existsSync(note));
  await session.rewindFiles(turn.id);
  assert.ok(!existsSync(note));
});

test("/clear empties the context and changes the id", async (t) => {
  await using client = connect(t, { text: "Hello", usage: { input_tokens: 50_000 } });
  const session = await client.session();
  const { sessionId } = await session.prompt("Hi");
  const before = await session.contextUsage();
  assert.equal((await session.prompt("/clear")).sessionId, session.id);
  assert.notEqual(session.id, sessionId);
  assert.ok((await session.contextUsage()).totalTokens < before.totalTokens);
});

test("frames between turns are events, which end with the session", async (t) => {
  await using client = connect(t, callTool("Bash", { command: "sleep 600", run_in_background: true }), "Started");
  const session = await client.session({ allowedTools: ["Bash"] });
  const frames = await collect(session.prompt("Start it"));
  const started = frames.find((frame) => frame.type === "system" && frame.subtype === "task_started");
  const events = collect(session.events());
  await session.request({ subtype: "stop_task", task_id: started?.task_id });
  await session.close();
  assert.deepEqual(
    (await events).map((frame) => frame.type === "system" && frame.subtype),
    ["task_updated", "task_notification"],
  );
});

test("a session's options win over the client's, but deny rules add up", async (t) => {
  await using client = new Client({ ...scripted(t, "Hello"), permissionMode: "plan", disallowedTools: ["Bash"] });
  const session = await client.session({
    permissionMode: "dontAsk",
    builtinTools: ["Bash", "Edit", "Read"],
    disallowedTools: ["Edit"],
  });
  const [init] = await collect(session.prompt("Hi"));
  assert.ok(init?.type === "system" && init.subtype === "init");
  assert.deepEqual([init.permissionMode, init.tools], ["dontAsk", ["Read"]]);
});

test("what cannot be done is refused by name, and the client goes on", async (t) => {
  await using client = connect(t, "Hello");
  await assert.rejects(client.session({ resume: "nothing" }), { name: "RequestError", code: "session_not_found" });
  await assert.rejects(client.session({ maxTurn: 1 } as never), { code: "invalid_option", message: /max_turn/ });
  const session = await client.session();
  await assert.rejects(session.request({ subtype: "dance" }), { code: "unsupported_request" });
  assert.equal((await session.prompt("Hi")).text, "Hello");
});

test("closing a session settles its turns, also from a callback", async (t) => {
  await using client = connect(t, WRITE);
  const session = await client.session({ canUseTool: (): Promise<boolean> => session.close().then(() => true) });
  for (const turn of [session.prompt("One"), session.prompt("Two")]) {
    await assert.rejects(turn.then(), { name: "TurnError", code: "session_ended" });
  }
  await session.close();
  await assert.rejects(session.prompt("Three").then(), { code: "session_ended" });
});
