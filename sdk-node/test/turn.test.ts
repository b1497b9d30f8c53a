import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BufferOverflowError, Client, query, TurnError } from "helmline";
import { callTool } from "helmline/testing";
import { serveModel } from "./model.js";
import { collect, connect, gate, scripted, toolResults, WRITE } from "./support.js";

test("a query edits a file, and reports its text, usage and cost", async (t) => {
  const options = scripted(t, WRITE, { text: "Done.", usage: { input_tokens: 1000, output_tokens: 10 } });
  const result = await query("Write a note", { ...options, model: "sonnet", permissionMode: "acceptEdits" });
  assert.equal(readFileSync(join(options.cwd, "note.txt"), "utf8"), "written");
  assert.deepEqual([result.text, result.usage.input_tokens, result.denials], ["Done.", 1000, []]);
  assert.ok(Number(result.costUsd) > 0);
});

test("a turn is iterated for its frames, once, and can then be awaited", async (t) => {
  const turn = query("Hi", { ...scripted(t, "Hello"), includePartialMessages: false });
  const frames = await collect(turn);
  assert.deepEqual(
    frames.map((frame) => frame.type),
    ["system", "assistant", "result"],
  );
  assert.equal((await turn).frame, frames.at(-1));
  await assert.rejects(collect(turn), TypeError);
});

test("text comes in pieces, or whole if partial messages are off", async (t) => {
  const options = scripted(t, { thinking: "Hm", text: "One two" });
  assert.deepEqual(await collect(query("Hi", options).text()), ["One ", "two"]);
  assert.deepEqual(await collect(query("Hi", { ...options, includePartialMessages: false }).text()), ["One two"]);
});

test("a failed turn throws an error that holds its result, awaited or iterated", async (t) => {
  const turn = query("Hi", scripted(t, { error: { status: 401, message: "Bad key" } }));
  await assert.rejects(collect(turn), { name: "TurnError", code: "authentication_failed", message: /Bad key/ });
  const error = await turn.catch((error) => error);
  assert.ok(error instanceof TurnError);
  assert.equal(error.result.frame.api_error_status, 401);
});

test("leaving an iteration early stops the model call, for a query and for a session", async (t) => {
  const [first, second] = [await serveModel(t, ["a"], { stall: true }), await serveModel(t, ["a"], { stall: true })];
  await using client = new Client(second.options);
  const session = await client.session();
  for (const turn of [query("Hi", first.options), session.prompt("Hi")]) {
    for await (const _ of turn.text()) break;
    await assert.rejects(turn.then(), { code: "cancelled" });
  }
  await Promise.all([first.hungUp, second.hungUp]);
});

test("a signal stops a running turn, and withdraws a waiting one without touching the others", async (t) => {
  await using client = connect(t, WRITE, "Last");
  const { canUseTool, asked } = gate();
  const session = await client.session({ canUseTool });
  const [first, second] = [new AbortController(), new AbortController()];
  const running = session.prompt("One", { signal: first.signal });
  const waiting = session.prompt("Two", { signal: second.signal });
  const last = session.prompt("Three");
  const question = await asked;
  second.abort(new RangeError("no longer wanted"));
  await assert.rejects(waiting.then(), RangeError);
  assert.equal(question.aborted, false);
  first.abort();
  await assert.rejects(running.then(), { name: "AbortError" });
  assert.equal(question.aborted, true);
  assert.equal((await last).text, "Last");
});

test("a signal stops a query before it starts, and while it opens", async (t) => {
  const options = scripted(t, "Hello");
  await assert.rejects(query("Hi", { ...options, signal: AbortSignal.abort() }).then(), { name: "AbortError" });
  const controller = new AbortController();
  const turn = query("Hi", { ...options, signal: controller.signal });
  controller.abort();
  await assert.rejects(turn.then(), { name: "AbortError" });
});

test("a reader that falls behind is interrupted, and other sessions go on", async (t) => {
  const model = await serveModel(t, Array(2000).fill("word "), { stall: true });
  await using client = new Client(model.options);
  const slow = (await client.session({ maxBuffer: 10_000 })).prompt("Hi");
  const frames = slow[Symbol.asyncIterator]();
  await frames.next();
  const other = await client.session({ replay: scripted(t, "Fine").replay, provider: null, baseUrl: null });
  assert.equal((await other.prompt("Hi")).text, "Fine");
  await model.hungUp;
  await assert.rejects(collect(frames), BufferOverflowError);
  await assert.rejects(slow.then(), BufferOverflowError);
});

test("a turn that is only awaited never overflows, even if it is awaited late", async (t) => {
  const long = "word ".repeat(2000);
  await using client = connect(t, long, long, long);
  const session = await client.session({ maxBuffer: 1000 });
  const [awaitedLate, iteratedLate] = [session.prompt("One"), session.prompt("Two")];
  assert.equal((await session.prompt("Three")).text, long);
  assert.equal((await awaitedLate).text, long);
  await assert.rejects(collect(iteratedLate), BufferOverflowError);
});

test("frames of 20 MB arrive whole, each way", async (t) => {
  const large = `${"x".repeat(97)}€`.repeat(200_000);
  const model = await serveModel(t, Array(20).fill(large.slice(0, large.length / 20)));
  const frames = await collect(
    query(`<${large}>`, { ...model.options, noSessionPersistence: true, includePartialMessages: false }),
  );
  const last = frames.at(-1);
  assert.ok(last?.type === "result" && last.result === large);
  assert.ok(model.requests[0]?.includes(`<${large}>`));
});

test("line separators come back unchanged, and a lone surrogate is accepted", async (t) => {
  const text = "a\u2028b\u2029c\rd😀";
  const options = scripted(
    t,
    callTool("Write", { file_path: "a", content: text }),
    callTool("Read", { file_path: "a" }),
    text,
  );
  const turn = query(`${text}\ud83d`, { ...options, permissionMode: "acceptEdits", replayUserMessages: true });
  const frames = await collect(turn);
  assert.ok(JSON.stringify(frames.find((frame) => frame.type === "user")).includes(JSON.stringify(`${text}\ufffd`)));
  assert.match(toolResults(frames)[1]?.text ?? "", /a\u2028b\u2029c/);
  assert.equal((await turn).text, text);
});

test("a bad prompt fails alone", async (t) => {
  await using client = connect(t, "Hello");
  const session = await client.session();
  await assert.rejects(session.prompt("").then(), { name: "TurnError", code: "invalid_prompt" });
  await assert.rejects(session.prompt(5 as never).then(), { name: "RequestError", code: "invalid_frame" });
  await assert.rejects(session.prompt("x".repeat(64 << 20)).then(), { name: "RequestError", code: "line_too_long" });
  assert.equal((await session.prompt("Hi")).text, "Hello");
});

test("a pipeline reports its events, its text and its status", async (t) => {
  const options = { ...scripted(t, "Did it."), pipeline: JSON.stringify({ steps: [{ id: "a", prompt: "Do it" }] }) };
  assert.match(JSON.stringify(await collect(query("Go", options))), /"pipeline_event","subtype":"step_ended"/);
  const turn = query("Go", { ...options, includePartialMessages: false });
  assert.deepEqual(await collect(turn.text()), ["Did it."]);
  assert.equal((await turn).pipeline?.status, "completed");
});
