// Test your own agent code with no key. The model is scripted; tools and permissions are real.
import assert from "node:assert/strict";
import { test } from "node:test";
import { query } from "helmline";
import { callTool, script } from "helmline/testing";

/** @param {import("helmline").QueryOptions} options */
const review = (options) => query("Review this repository", { ...options, permissionMode: "plan" });

test("a review cannot write", async (t) => {
  const model = script(callTool("Write", { file_path: "review.md", content: "Fine" }), "I could not save it.");
  t.after(model.remove);
  const { denials } = await review(model.options);
  assert.equal(denials[0]?.tool_name, "Write");
});
