import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { findBinary } from "helmline";
import { callTool, type Reply } from "helmline/testing";
import { scripted, WRITE } from "./support.js";

// The compiler's copies, from where "helmline" and "zod" resolve.
const folder = join(import.meta.dirname, "../../examples/node");

const examples: Record<string, [replies: (string | Reply)[], stdout: RegExp]> = {
  "hello.mjs": [["It parses durations."], /^It parses durations\.\n$/],
  "conversation.mjs": [["A plan.", WRITE, "Made."], /A plan\.\nAllowed Write\nMade\.\nChanged: .*note\.txt/],
  "tools.mjs": [[callTool("mcp__app__get_ticket", { id: 7 }), "Empty input."], /Ran mcp__app__get_ticket\nEmpty input/],
  "structured.mjs": [
    [callTool("StructuredOutput", { findings: [{ file: "a.py", line: 3, problem: "Off by one" }] }), "Done"],
    /^a\.py:3: Off by one\n$/,
  ],
  "offline-test.mjs": [[], /pass 1\n/],
  "commonjs.cjs": [["It is fine."], /^It is fine\.\n$/],
};

test("every example has a test", () => {
  assert.deepEqual(readdirSync(folder).sort(), Object.keys(examples).sort());
});

for (const [name, [replies, expected]] of Object.entries(examples)) {
  test(name, async (t) => {
    const { cwd, replay, processEnv } = scripted(t, ...replies);
    const env = { ...processEnv, HELMLINE_BINARY: findBinary(), HELMLINE_REPLAY: replay };
    const { stdout } = await promisify(execFile)(process.execPath, [join(folder, name)], { cwd, env });
    assert.match(stdout, expected);
  });
}
