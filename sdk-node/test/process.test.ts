import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { BinaryNotFoundError, Client, findBinary, query } from "helmline";
import { callTool } from "helmline/testing";
import { serveModel } from "./model.js";
import { collect, connect, gate, isRunning, scratchFolder, scripted, toolResults, WRITE } from "./support.js";

function wrapper(t: TestContext, script: string): string {
  const path = join(scratchFolder(t), "helmline");
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return path;
}

test("when the process dies, all that waits fails with how it ended", async (t) => {
  await using client = connect(
    t,
    callTool("Bash", { command: "sleep 600 &\nsleep 600", run_in_background: true }),
    WRITE,
  );
  const { canUseTool, asked } = gate();
  const session = await client.session({ canUseTool, allowedTools: ["Bash"] });
  const pending: PromiseLike<unknown>[] = [
    collect(session.prompt("1")),
    session.prompt("2"),
    collect(session.events()),
  ];
  const question = await asked;
  process.kill(Number(client.pid), "SIGKILL");
  pending.push(client.listSessions());
  const death = { name: "ProcessError", code: "process_died", exitCode: null, signal: "SIGKILL" };
  await Promise.all(pending.map((call) => assert.rejects(Promise.resolve(call), death)));
  assert.ok(question.aborted);
  await assert.rejects(client.session(), death);
});

test("a process that cannot start gives its exit code and stderr", async (t) => {
  const turn = query("Hi", { ...scripted(t), binary: wrapper(t, `exec "${findBinary()}" --no-such-flag`) });
  await assert.rejects(turn.then(), { name: "ProcessError", exitCode: 2, stderr: /no-such-flag/ });
});

test("a line that is not JSON ends the process, with the line", async (t) => {
  const turn = query("Hi", { ...scripted(t), binary: wrapper(t, `echo Welcome; exec "${findBinary()}" "$@"`) });
  await assert.rejects(turn.then(), { name: "ProcessError", message: /not JSON: Welcome/ });
});

test("a frame of an unknown type passes through", async (t) => {
  const binary = wrapper(t, `"${findBinary()}" "$@" | sed -u 's/^{"type":"assistant"/{"type":"novelty"/'`);
  const frames = await collect(query("Hi", { ...scripted(t, "Hello"), binary, includePartialMessages: false }));
  assert.deepEqual(
    frames.map((frame) => frame.type),
    ["system", "novelty", "result"],
  );
});

test("a missing binary is named", async (t) => {
  const turn = query("Hi", { binary: join(scratchFolder(t), "absent") });
  await assert.rejects(turn.then(), (error) => error instanceof BinaryNotFoundError && /absent/.test(error.message));
});

test("closing a client settles its turns and ends the process", async (t) => {
  const client = connect(t, WRITE);
  const { canUseTool, asked } = gate();
  const turn = (await client.session({ canUseTool })).prompt("Hi");
  await asked;
  await Promise.all([client.close(), client.close()]);
  assert.ok(!isRunning(client.pid));
  await assert.rejects(turn.then(), { name: "TurnError", code: "session_ended" });
  await assert.rejects(client.session(), { code: "session_ended" });
});

test("the agent stops when its host is killed", async (t) => {
  const model = await serveModel(t, ["a"], { stall: true });
  const program = `for await (const text of (await import("helmline")).query("Hi", ${JSON.stringify(model.options)}).text()) console.log(text);`;
  const host = spawn(process.execPath, ["--input-type=module", "--eval", program]);
  await once(host.stdout, "data");
  host.kill("SIGKILL");
  await model.hungUp;
  assert.equal(model.requests.length, 1);
});

test("variables reach commands, but another SDK's mark does not move the home folder", async (t) => {
  const { home, ...options } = scripted(t, callTool("Bash", { command: "echo $A $B" }), "Done");
  const processEnv = { ...options.processEnv, A: "process", CLAUDE_CODE_ENTRYPOINT: "sdk-ts" };
  await using client = new Client({ ...options, processEnv, env: { B: "session" }, allowedTools: ["Bash"] });
  const frames = await collect((await client.session()).prompt("Hi"));
  assert.equal(toolResults(frames)[0]?.text.trim(), "process session");
  assert.ok(existsSync(join(processEnv.HOME, ".helmline")));
});
