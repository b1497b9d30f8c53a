// Compiles src twice, because `require` cannot load an ES module before Node 20.19.
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";

process.chdir(import.meta.dirname);
rmSync("../dist", { recursive: true, force: true });
for (const project of ["../tsconfig.json", "../tsconfig.cjs.json"]) {
  execFileSync("../node_modules/.bin/tsc", ["-p", project], { stdio: "inherit" });
}
writeFileSync("../dist/cjs/package.json", '{ "type": "commonjs" }\n');
