// Writes src/wire.ts from the protocol's schema. With --check, fails if that would change it.
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const source = new URL("../../protocol/schema.json", import.meta.url);
const target = new URL("../src/wire.ts", import.meta.url);

/**
 * The generator drops `properties` that stand beside a `$ref` or a union, so those become intersections. It also
 * copies a type for each described `$ref` to it, and takes a schema with no constraint for an object.
 * @param {any} schema
 * @returns {any}
 */
function normalize(schema) {
  if (typeof schema !== "object") return schema;
  const { description, default: _, $ref, oneOf, anyOf, ...own } = schema;
  for (const key of ["properties", "$defs"]) {
    if (own[key]) own[key] = Object.fromEntries(Object.entries(own[key]).map(([name, s]) => [name, normalize(s)]));
  }
  for (const key of ["items", "additionalProperties"]) {
    if (own[key]) own[key] = normalize(own[key]);
  }
  const variants = (oneOf ?? anyOf)?.map(normalize);
  const base = $ref ? { tsType: $ref.split("/").at(-1) } : variants && { anyOf: variants };
  if (base) return { description, ...(own.properties ? { allOf: [base, own] } : base) };
  return { description, ...(Object.keys(own).length > 0 ? own : { tsType: "unknown" }) };
}

/** @param {any} options */
function inCamelCase(options) {
  const properties = Object.entries(options.properties).map(([name, schema]) => [
    name.replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
    schema,
  ]);
  return { ...options, description: "`Options`, as the SDK spells them.", properties: Object.fromEntries(properties) };
}

const schema = JSON.parse(readFileSync(source, "utf8"));
schema.$defs.AgentOptions = inCamelCase(schema.$defs.Options);
const types = await compile(normalize(schema), "HelmlineProtocol", {
  additionalProperties: false,
  unreachableDefinitions: true,
  bannerComment: "// Generated from protocol/schema.json by `npm run generate`. Do not edit.",
  style: { printWidth: 120, bracketSpacing: true },
});
const { HookEvent } = schema.$defs;
const hookEvents = (HookEvent.oneOf ?? [HookEvent]).flatMap(
  (/** @type {any} */ variant) => variant.enum ?? variant.const,
);
const events = `export const HOOK_EVENTS: readonly string[] = ${JSON.stringify(hookEvents, null, 2)};\n`;
const text = (types + events)
  .replace(/^( \*\n)? \* This interface was referenced by .*\n \* via .*\n/gm, "")
  .replaceAll("/**\n */\n", "");

if (!process.argv.includes("--check")) {
  writeFileSync(target, text);
} else if (readFileSync(target, "utf8") !== text) {
  console.error("src/wire.ts does not match protocol/schema.json. Run: npm --prefix sdk-node run generate");
  process.exitCode = 1;
}
