import assert from "node:assert/strict";
import { test } from "node:test";
import { query } from "helmline";
import { callTool } from "helmline/testing";
import { z } from "zod";
import { connect, scripted } from "./support.js";

const answer = (value: unknown) => callTool("StructuredOutput", value);

test("output has the type and the transforms of its schema, after a retry", async (t) => {
  await using client = connect(t, answer({ due: 5 }), answer({ due: "2030-01-02" }), "Done");
  const session = await client.session({ output: z.object({ due: z.string().transform((text) => new Date(text)) }) });
  const { output } = await session.prompt("When?");
  assert.equal(output.due.getUTCFullYear(), 2030);
  // @ts-expect-error: the schema has no such field
  assert.equal(output.late, undefined);
});

test("output can be any JSON value, by a JSON Schema", async (t) => {
  for (const [type, value] of [
    ["array", [1, 2]],
    ["boolean", false],
    ["null", null],
  ]) {
    const { output } = await query("Answer", { ...scripted(t, answer({ value }), "Done"), output: { type } });
    assert.deepEqual(output, value);
  }
});

test("a turn with no valid output fails", async (t) => {
  const output = z.object({ n: z.number().refine((n) => n % 2 === 0, "must be even") });
  const silent = query("Answer", { ...scripted(t, ...Array(10).fill("No")), output });
  await assert.rejects(silent.then(), { name: "TurnError", code: "invalid_output" });
  const odd = query("Answer", { ...scripted(t, answer({ n: 1 }), "Done"), output });
  await assert.rejects(odd.then(), { name: "TurnError", code: "invalid_output", message: /n: must be even/ });
});

test("the flag's own name, jsonSchema, is not ignored", async (t) => {
  const options = { ...scripted(t, callTool("StructuredOutput", { a: 1 })), jsonSchema: { type: "object" } };
  assert.deepEqual((await query("Answer", options)).output, { a: 1 });
});
