import assert from "node:assert/strict";
import { test } from "node:test";
import * as sdk from "@anthropic-ai/claude-agent-sdk";
import { call, scene, textOf } from "./support.mjs";

const texts = async (...args) => (await sdk.getSessionMessages(...args)).map(({ message }) => textOf(message.content));

test("resume and continue keep the session, and a fork leaves it as it was", async (t) => {
  const { run, sent, cwd: dir } = await scene(t, "A", "B", "C", "D");
  const sessionId = crypto.randomUUID();
  await run("One", { sessionId });
  assert.equal((await run("Two", { resume: sessionId })).result.session_id, sessionId);
  assert.equal((await run("Three", { continue: true })).result.session_id, sessionId);
  const fork = (await run("Four", { resume: sessionId, forkSession: true })).result.session_id;
  assert.match(sent(), /One.*Two.*Three.*Four/);
  assert.deepEqual(await texts(sessionId, { dir }), ["One", "A", "Two", "B", "Three", "C"]);
  assert.deepEqual(await texts(fork, { dir }), ["One", "A", "Two", "B", "Three", "C", "Four", "D"]);
});

test("resumeSessionAt drops what came after a message", async (t) => {
  const { run, sent, cwd: dir } = await scene(t, "A", "B", "C");
  const { result, all } = await run("One");
  const resume = result.session_id;
  await run("Mistake", { resume });
  await run("Two", { resume, resumeSessionAt: all("assistant")[0].uuid });
  assert.doesNotMatch(sent(), /Mistake/);
  assert.deepEqual(await texts(resume, { dir }), ["One", "A", "Two", "C"]);
});

test("resuming an unknown session throws its id", async (t) => {
  const { fail } = await scene(t);
  const resume = crypto.randomUUID();
  assert.match((await fail("Hi", { resume })).error.message, new RegExp(resume));
});

test("the helpers list, rename, tag, fork and delete our journals", async (t) => {
  const { run, sent, cwd: dir } = await scene(t, "A", "B", "C", "D");
  await run("Forget me", { persistSession: false });
  const id = (await run("About plums", { title: "Fruit" })).result.session_id;
  const [listed, ...others] = await sdk.listSessions({ dir });
  assert.deepEqual([listed.sessionId, listed.summary, listed.firstPrompt], [id, "Fruit", "About plums"]);
  assert.deepEqual([listed.cwd, others], [dir, []]);

  await sdk.renameSession(id, "Plums", { dir });
  await sdk.tagSession(id, "ripe", { dir });
  await run("More", { resume: id });
  const info = await sdk.getSessionInfo(id, { dir });
  assert.deepEqual([info.customTitle, info.tag], ["Plums", "ripe"]);

  const fork = await sdk.forkSession(id, { dir });
  await sdk.deleteSession(id, { dir });
  assert.equal((await run("Again", { resume: fork.sessionId })).result.session_id, fork.sessionId);
  assert.match(sent(), /About plums.*More.*Again/);
  assert.equal((await sdk.listSessions({ dir })).length, 1);
});

test("a session store is enough to resume and fork", async (t) => {
  const { run, sent, cwd: dir } = await scene(t, "A", "B", "C");
  const sessionStore = new sdk.InMemorySessionStore();
  const resume = (await run("One", { sessionStore })).result.session_id;
  await sdk.deleteSession(resume, { dir });
  await run("Two", { sessionStore, resume });
  const fork = (await run("Three", { sessionStore, resume, forkSession: true })).result.session_id;
  assert.match(sent(), /One.*Two.*Three/);
  assert.deepEqual(await texts(resume, { dir, sessionStore }), ["One", "A", "Two", "B"]);
  assert.deepEqual(await texts(fork, { dir, sessionStore }), ["One", "A", "Two", "B", "Three", "C"]);
});

test("a session store gets a subagent's transcript", async (t) => {
  const delegate = call("Agent", { description: "Survey", prompt: "Count the trees" });
  const { run, cwd: dir } = await scene(t, delegate, "Nine", "Done");
  const where = { dir, sessionStore: new sdk.InMemorySessionStore() };
  const { result, all } = await run("Go", { sessionStore: where.sessionStore });
  const [id] = await sdk.listSubagents(result.session_id, where);
  const last = (await sdk.getSubagentMessages(result.session_id, id, where)).at(-1);
  assert.deepEqual(
    [textOf(last.message.content), last.parent_tool_use_id],
    ["Nine", all("task_started")[0].tool_use_id],
  );
});

test("a journal that is imported into a store resumes from there", async (t) => {
  const { run, sent, cwd: dir } = await scene(t, "A", "B");
  const sessionStore = new sdk.InMemorySessionStore();
  const resume = (await run("About plums")).result.session_id;
  await sdk.importSessionToStore(resume, sessionStore, { dir });
  await sdk.deleteSession(resume, { dir });
  await run("More", { sessionStore, resume });
  assert.match(sent(), /About plums/);
});
