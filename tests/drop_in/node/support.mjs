import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { fileURLToPath } from "node:url";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { serveModel } from "../peers/model.mjs";

export const here = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
export const call = (name, input = {}) => ({ tools: [{ name, input }] });
export const WRITE = call("Write", { file_path: "note.txt", content: "written" });
export const allow = async () => ({ behavior: "allow" });
export const EVERYTHING = { command: process.execPath, args: [here("node_modules/.bin/mcp-server-everything")] };

const binary = process.env.HELMLINE_BINARY;
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "helmline-drop-in-")));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
// The SDK's session helpers read this process's environment, so none of the developer's may stay.
for (const name of Object.keys(process.env))
  if (!/^(PATH$|NODE_TEST|MCP_CONFORMANCE)/.test(name)) delete process.env[name];
process.env.HOME = mkdtempSync(join(scratch, "home-"));
export const hostEnv = { PATH: process.env.PATH, HOME: process.env.HOME, HELMLINE_BINARY: binary };

/** An empty workspace and a scripted model. The binary's path is the only option that is about helmline. */
export async function scene(t, ...replies) {
  const model = await serveModel(...replies);
  t.after(model.close);
  const cwd = mkdtempSync(join(scratch, "workspace-"));
  const env = { ...process.env, ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: "scripted-key-0123456789" };
  const options = (more) => ({ pathToClaudeCodeExecutable: binary, cwd, ...more, env: { ...env, ...more?.env } });
  return {
    cwd,
    options,
    requests: model.requests,
    /** All that a request showed the model, as text to search. */
    sent: (index = -1) => JSON.stringify(model.requests.at(index)),
    offered: (index = -1) => (model.requests.at(index).tools ?? []).map((tool) => tool.name),
    read: (name) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), "utf8") : undefined),
    write: (name, text) => writeFileSync(join(cwd, name), text),
    useRepository: () => cpSync(here("fixtures/repository"), cwd, { recursive: true }),
    run: (prompt, more) => run(prompt, options(more)),
    fail: (prompt, more) => fail(prompt, options(more)),
    open: (more) => open(t, options(more)),
  };
}

async function run(prompt, options) {
  let stderr = "";
  const frames = await collect(query({ prompt, options: { ...options, stderr: (text) => (stderr += text) } }));
  assert.equal(stderr, "");
  return digest(frames);
}

/** A query that the SDK must end by throwing. */
async function fail(prompt, options) {
  const frames = [];
  const error = await collect(query({ prompt, options }), frames).then(
    () => assert.fail("the query succeeded"),
    (error) => error,
  );
  return { ...digest(frames), error };
}

/** A query with streaming input, which the control methods need. */
function open(t, options) {
  const prompts = new PassThrough({ objectMode: true });
  const agent = query({ prompt: prompts, options });
  t.after(() => agent.close());
  const send = (content, fields) =>
    prompts.write({ type: "user", message: { role: "user", content }, parent_tool_use_id: null, ...fields });
  const until = async (kind) => {
    const frames = [];
    while (frames.length === 0 || kindOf(frames.at(-1)) !== kind) {
      const { done, value } = await agent.next();
      assert.ok(!done, `the query ended before a ${kind}`);
      frames.push(value);
    }
    return digest(frames);
  };
  const turn = (content, fields) => {
    send(content, fields);
    return until("result");
  };
  return { agent, send, until, turn };
}

export async function collect(items, all = []) {
  for await (const item of items) all.push(item);
  return all;
}

export function kindOf(frame) {
  if (frame.type === "stream_event") return frame.event.type;
  return frame.type === "system" ? frame.subtype : frame.type;
}

export function textOf(content = "") {
  return typeof content === "string" ? content : content.map((block) => block.text ?? `[${block.type}]`).join("\n");
}

function digest(frames) {
  const all = (kind) => frames.filter((frame) => kindOf(frame) === kind);
  const outputs = all("user")
    .flatMap((frame) => frame.message.content)
    .filter((block) => block.type === "tool_result")
    .map((block) => ({ text: textOf(block.content), isError: block.is_error ?? false }));
  return { frames, all, outputs, init: all("init")[0], result: all("result").at(-1), last: frames.at(-1) };
}

export function deferred() {
  let resolve;
  const promise = new Promise((settle) => (resolve = settle));
  return { promise, resolve };
}

/** server-everything over HTTP. `served` waits for a request of which the test approves. */
export async function serveEverything(t) {
  const server = spawn(process.execPath, [here("peers/everything-http.mjs")], { stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => server.kill());
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  const served = async (wanted) => {
    for (;;) {
      const request = JSON.parse((await lines.next()).value);
      if (wanted(request)) return request;
    }
  };
  return { config: { type: "http", url: (await lines.next()).value }, served };
}
