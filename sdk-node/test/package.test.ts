import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { findBinary } from "helmline";
import { scratchFolder, scripted } from "./support.js";

/** A project with the SDK laid out as npm installs it. Packing itself takes too long for every run. */
function install(t: TestContext) {
  const project = scratchFolder(t);
  for (const name of ["package.json", "dist"])
    cpSync(name, join(project, "node_modules/helmline", name), { recursive: true });
  const program = `helmline.query("Hi", ${JSON.stringify(scripted(t, "Hello"))})
    .then((result) => console.log(result.text), (error) => console.log(error.code, error.message))`;
  const run = (...args: string[]) => execFileSync(process.execPath, args, { cwd: project, env: {}, encoding: "utf8" });
  // As before Node 20.19, where `require` cannot load an ES module.
  const oldRequire = ["--no-experimental-require-module"].filter((flag) =>
    process.allowedNodeEnvironmentFlags.has(flag),
  );
  return {
    platformBin: join(project, `node_modules/helmline-${process.platform}-${process.arch}/bin`),
    runBothWays: () => [
      run("--input-type=module", "--eval", `import * as helmline from "helmline"; ${program}`),
      run(...oldRequire, "--eval", `const helmline = require("helmline"); ${program}`),
    ],
  };
}

test("the platform package's binary is found, by import and by require", (t) => {
  const { platformBin, runBothWays } = install(t);
  mkdirSync(platformBin, { recursive: true });
  symlinkSync(findBinary(), join(platformBin, "helmline"));
  assert.deepEqual(runBothWays(), ["Hello\n", "Hello\n"]);
});

test("a platform with no package is told what to do", (t) => {
  for (const output of install(t).runBothWays()) {
    assert.match(output, /^binary_not_found helmline-\w+-\w+ is not installed.*HELMLINE_BINARY/);
  }
});

test("the package has the binary's version", () => {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  assert.ok(execFileSync(findBinary(), ["--version"], { encoding: "utf8", env: {} }).split(/\s/).includes(version));
});
