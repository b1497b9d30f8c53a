// Test a program that uses helmline, with no key and no network. Only the model is scripted.
/// <reference lib="esnext.disposable" preserve="true" />
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Usage } from "./wire.js";

/** What one model call returns. */
export interface Reply {
  text?: string;
  thinking?: string;
  tools?: { name: string; input: unknown; id?: string }[];
  stop_reason?: string;
  usage?: Usage;
  error?: { status: number; message: string };
}

export interface Script extends Disposable {
  /** For `query` or `new Client`. */
  options: { replay: string; home: string };
  /** Deletes the replay file and the home folder. */
  remove(): void;
}

/** Scripts the model's replies; a string is a reply's text. Each session starts at the first. */
export function script(...replies: (string | Reply)[]): Script {
  const folder = mkdtempSync(join(tmpdir(), "helmline-script-"));
  const options = { replay: join(folder, "replies.jsonl"), home: join(folder, "home") };
  const lines = replies.map((reply) => `${JSON.stringify(typeof reply === "string" ? { text: reply } : reply)}\n`);
  writeFileSync(options.replay, lines.join(""));
  const remove = () => rmSync(folder, { recursive: true, force: true });
  return { options, remove, [Symbol.dispose]: remove };
}

/** A reply that calls one tool. One of the program's own is named `mcp__app__<name>`. */
export function callTool(name: string, input: unknown = {}): Reply {
  return { tools: [{ name, input }] };
}
