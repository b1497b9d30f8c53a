// The client scenarios of the MCP conformance program that need no OAuth.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { here, hostEnv } from "./support.mjs";

const conformance = (...args) =>
  spawnSync(process.execPath, ["conformance.mjs", ...args], { cwd: here("peers"), env: hostEnv, encoding: "utf8" });

const listed = conformance("list", "--client").stdout.matchAll(/^\s*- (?!auth\/)(\S+)/gm);
const scenarios = Array.from(listed, ([, name]) => name);
assert.ok(scenarios.includes("initialize"));

for (const scenario of scenarios) {
  test(`conformance: ${scenario}`, () => {
    const folder = join(hostEnv.HOME, scenario);
    conformance("client", "--command", "node conformance-client.mjs", "--scenario", scenario, "--output-dir", folder);
    const saved = (name) => readFileSync(join(folder, readdirSync(folder)[0], name), "utf8");
    assert.equal(saved("stderr.txt"), "");
    const checks = JSON.parse(saved("checks.json")).filter((check) => check.status !== "INFO");
    assert.ok(checks.length > 0);
    // A busy machine can reconnect 200 ms late, which the scenario itself calls acceptable.
    const faults = checks.filter(
      (check) => check.status !== "SUCCESS" && !(check.status === "WARNING" && check.details?.slightlyLate),
    );
    assert.deepEqual(faults, []);
  });
}
