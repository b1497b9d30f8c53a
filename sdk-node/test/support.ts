import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { Client, type ClientOptions, type Frame, type wire } from "helmline";
import { callTool, type Reply, script } from "helmline/testing";

export const WRITE = callTool("Write", { file_path: "note.txt", content: "written" });

export function scratchFolder(t: TestContext): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "helmline-test-")));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Options for a scripted model, an empty workspace, and nothing of the developer's environment. */
export function scripted(t: TestContext, ...replies: (string | Reply)[]) {
  const { options, remove } = script(...replies);
  t.after(remove);
  return { ...options, cwd: scratchFolder(t), processEnv: { PATH: process.env.PATH, HOME: options.home } };
}

export function connect(t: TestContext, ...replies: (string | Reply)[]): Client {
  return new Client(scripted(t, ...replies));
}

export function deferred<Value = void>() {
  let resolve!: (value: Value) => void;
  const promise = new Promise<Value>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** A permission callback that holds a turn at its first question, until `allow`. */
export function gate() {
  const [asked, answer] = [deferred<AbortSignal>(), deferred<boolean>()];
  const canUseTool: ClientOptions["canUseTool"] = (_, { signal }) => {
    asked.resolve(signal);
    return answer.promise;
  };
  return { canUseTool, asked: asked.promise, allow: () => answer.resolve(true) };
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export function toolResults(frames: Frame[]): { text: string; isError: boolean }[] {
  return frames
    .flatMap((frame) => (frame.type === "user" ? blocksOf(frame.message.content) : []))
    .filter((block) => block.type === "tool_result")
    .map(({ content = "", is_error = false }) => ({
      text: blocksOf(content)
        .map((block) => (block.type === "text" ? block.text : `[${block.type}]`))
        .join(""),
      isError: is_error,
    }));
}

function blocksOf(content: wire.Content): wire.Block[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

export function isRunning(pid: number | undefined): boolean {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}
