// Runs the conformance program on Node 20. It imports fs.globSync, which came with Node 22, for a command we never use.
import { register } from "node:module";

const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const fs = asModule(`export * from "node:fs"; export const globSync = undefined;`);
const program = import.meta.resolve("@modelcontextprotocol/conformance/dist/index.js");
register(
  asModule(`export const resolve = (name, context, next) =>
    next(name === "fs" && context.parentURL === ${JSON.stringify(program)} ? ${JSON.stringify(fs)} : name, context);`),
);
await import(program);
