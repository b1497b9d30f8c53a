// ACP's own TypeScript library, as an editor that shares no buffers.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import * as acp from "@agentclientprotocol/sdk";

const REPLIES = fileURLToPath(new URL("replies.jsonl", import.meta.url));
const { agent: agentMethods, client: clientMethods } = acp.methods;

/** Runs `work` against a new process, and returns what the editor was shown and asked. */
async function connected(home, work) {
  const env = { HOME: home, PATH: process.env.PATH };
  const child = spawn(process.env.HELMLINE_BINARY, ["acp", "--replay", REPLIES], { cwd: home, env });
  const ended = Promise.all([once(child, "exit"), text(child.stderr)]);
  const seen = { updates: [], questions: [] };
  let agent;
  try {
    await acp
      .client({ name: "test editor" })
      .onNotification(clientMethods.session.update, ({ params }) => void seen.updates.push(params.update))
      .onRequest(clientMethods.session.requestPermission, async ({ params: { sessionId, toolCall, options } }) => {
        seen.questions.push(toolCall);
        if (toolCall.kind === "execute") {
          await agent.notify(agentMethods.session.cancel, { sessionId });
          return { outcome: { outcome: "cancelled" } };
        }
        const { optionId } = options.find((option) => option.kind === "allow_always");
        return { outcome: { outcome: "selected", optionId } };
      })
      .connectWith(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), async (context) => {
        agent = context;
        const hello = await agent.request(agentMethods.initialize, { protocolVersion: acp.PROTOCOL_VERSION });
        assert.equal(hello.agentInfo.name, "helmline");
        await work(agent);
      });
  } finally {
    child.stdin.end();
  }
  assert.deepEqual(await ended, [[0, null], ""]);
  return seen;
}

const all = ({ updates }, kind) => updates.filter((update) => update.sessionUpdate === kind);
const said = (seen, kind) => all(seen, kind).reduce((words, update) => words + update.content.text, "");
const diffs = (seen) =>
  all(seen, "tool_call_update").flatMap((update) => update.content?.filter(({ type }) => type === "diff") ?? []);

test("an approval, a cancel and a reload", async (t) => {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "helmline-acp-")));
  t.after(() => rmSync(home, { recursive: true }));
  const [cwd, notes] = [join(home, "work"), join(home, "work", "notes.txt")];
  mkdirSync(cwd);
  writeFileSync(notes, "teh plan\n");
  // The library only logs a message that it cannot read.
  const complaints = t.mock.method(console, "error");

  let sessionId;
  const ask = (agent, text) =>
    agent.request(agentMethods.session.prompt, { sessionId, prompt: [{ type: "text", text }] });
  const first = await connected(home, async (agent) => {
    ({ sessionId } = await agent.request(agentMethods.session.new, { cwd, mcpServers: [] }));
    assert.equal((await ask(agent, "Fix the typo.")).stopReason, "end_turn");
    assert.equal((await ask(agent, "Now run it.")).stopReason, "cancelled");
  });
  assert.deepEqual(
    first.questions.map((call) => call.title),
    ["Edit notes.txt", "ln -s notes.txt never"],
  );
  assert.equal(all(first, "current_mode_update")[0].currentModeId, "acceptEdits");
  assert.deepEqual(diffs(first), [{ type: "diff", path: notes, oldText: "teh plan\n", newText: "the plan\n" }]);
  assert.deepEqual([readFileSync(notes, "utf8"), existsSync(join(cwd, "never"))], ["the plan\n", false]);

  const second = await connected(home, (agent) =>
    agent.request(agentMethods.session.load, { sessionId, cwd, mcpServers: [] }),
  );
  assert.equal(said(second, "user_message_chunk"), "Fix the typo.Now run it.");
  assert.equal(said(second, "agent_thought_chunk"), "I should look first.");
  assert.equal(said(second, "agent_message_chunk"), "Reading it.Fixed the typo.");
  assert.deepEqual(diffs(second), diffs(first));
  assert.equal(complaints.mock.callCount(), 0);
});
