// Packs the SDK, and a package with the binary for this platform: [--binary FILE] [--out FOLDER]
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";

const sdk = resolve(import.meta.dirname, "..");
const repository = resolve(sdk, "..");
// `npm run` changes the folder, and paths are meant from where it was typed.
const typedIn = process.env.INIT_CWD ?? ".";

/** @type {(program: string, args: string[], cwd: string) => string} */
const run = (program, args, cwd) =>
  execFileSync(program, args, { cwd, encoding: "utf8", maxBuffer: Infinity, stdio: ["ignore", "pipe", "inherit"] });

function buildBinary() {
  const args = ["build", "--release", "--locked", "--bin", "helmline", "--message-format=json-render-diagnostics"];
  const messages = run("cargo", args, repository).trim().split("\n");
  return messages.map((line) => JSON.parse(line).executable).findLast(Boolean);
}

/**
 * @param {object} manifest
 * @param {Record<string, string>} files Their sources, by their paths in the package.
 * @param {string} out
 */
function pack(manifest, files, out) {
  const stage = mkdtempSync(join(tmpdir(), "helmline-package-"));
  try {
    for (const [path, source] of Object.entries({ ...files, LICENSE: join(repository, "LICENSE") })) {
      cpSync(source, join(stage, path), { recursive: true, dereference: true });
    }
    writeFileSync(join(stage, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
    console.log(join(out, run("npm", ["pack", "--loglevel=error", "--pack-destination", out], stage).trim()));
  } finally {
    rmSync(stage, { recursive: true });
  }
}

const { values } = parseArgs({ options: { binary: { type: "string" }, out: { type: "string" } } });
const out = values.out ? resolve(typedIn, values.out) : join(sdk, "packages");
const binary = values.binary ? resolve(typedIn, values.binary) : buildBinary();
const {
  private: _,
  scripts,
  devDependencies,
  ...manifest
} = JSON.parse(readFileSync(join(sdk, "package.json"), "utf8"));
const { version, license } = manifest;

const binaryVersion = run(binary, ["--version"], sdk).trim();
if (!binaryVersion.split(" ").includes(version)) {
  throw new Error(`package.json has version ${version}, but the binary says "${binaryVersion}"`);
}
if (!existsSync(join(sdk, "node_modules"))) run("npm", ["ci", "--include=dev", "--ignore-scripts"], sdk);
run(process.execPath, ["scripts/build.mjs"], sdk);
mkdirSync(out, { recursive: true });

const { platform, arch } = process;
const name = `helmline-${platform}-${arch}`;
const description = `The helmline binary for ${platform} on ${arch}`;
pack(
  { name, version, description, license, os: [platform], cpu: [arch], bin: { helmline: "bin/helmline" } },
  { "bin/helmline": binary },
  out,
);
// The dependency is added only here, so that `npm ci` in the checkout does not look for it in a registry.
pack(
  { ...manifest, optionalDependencies: { [name]: version } },
  { dist: join(sdk, "dist"), "README.md": join(repository, "docs/node.md") },
  out,
);
