// The options, and the `initialize` request that they come to.
import { resolve } from "node:path";
import type { Callbacks, PermissionCallback } from "./callbacks.js";
import type { ControlRequest } from "./connection.js";
import { RequestError } from "./errors.js";
import { type Hooks, joinHooks } from "./hooks.js";
import { type Schema, toJsonSchema } from "./schema.js";
import type { Tool } from "./tools.js";
import type { AgentOptions } from "./wire.js";

export interface ProcessOptions {
  /** The helmline to run. By default `HELMLINE_BINARY`, else the packaged one. */
  binary?: string;
  /** helmline's home folder, where sessions are stored. */
  home?: string;
  /** The whole environment of the process, in place of this one's. To add to it, use `env`. */
  processEnv?: Record<string, string | undefined>;
}

export interface SessionOptions<Output = unknown>
  extends Omit<AgentOptions, "workdir" | "tools" | "jsonSchema" | "permissionPromptTool"> {
  /** The workspace. By default the current folder. */
  cwd?: string;
  /** Without it, whatever would ask is denied. */
  canUseTool?: PermissionCallback;
  tools?: readonly Tool[];
  /** The built-in tools that exist. By default, all. */
  builtinTools?: string[];
  hooks?: Hooks;
  /** Makes each turn end with a value of this shape, in `Result.output`. */
  output?: Schema<Output>;
  /** How much JSON, in characters, may wait unread in one turn. By default 64 Mi. */
  maxBuffer?: number;
}

export interface TurnOptions {
  /** Stops the turn, which then throws the signal's reason. */
  signal?: AbortSignal;
}

/** Puts options over others. As with launch flags, deny rules add up and `env` merges. Hooks add up too, as they may be guards. */
export function overlay<Output>(base: SessionOptions, options: SessionOptions<Output>): SessionOptions<Output> {
  // Spread into letters, it would deny nothing.
  if ([base, options].some(({ disallowedTools }) => typeof disallowedTools === "string")) {
    throw new RequestError("invalid_option", "disallowedTools takes a list of rules, not a string");
  }
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  const denied = [...(base.disallowedTools ?? []), ...(options.disallowedTools ?? [])];
  return {
    ...base,
    ...given,
    ...(denied.length > 0 && { disallowedTools: denied }),
    ...(base.env && { env: { ...base.env, ...options.env } }),
    ...(base.hooks && { hooks: joinHooks(base.hooks, options.hooks ?? {}) }),
  } as SessionOptions<Output>;
}

export function initializeRequest(options: SessionOptions, callbacks: Callbacks): ControlRequest {
  const { cwd = ".", model, canUseTool, tools, builtinTools, hooks, output, maxBuffer, ...plain } = options;
  const allowed = [...(plain.allowedTools ?? []), ...callbacks.tools.allowRules];
  const agentOptions: AgentOptions = {
    ...plain,
    includePartialMessages: plain.includePartialMessages ?? true,
    tools: builtinTools,
    allowedTools: allowed.length > 0 ? allowed : undefined,
    ...(canUseTool && { permissionPromptTool: "stdio" }),
    ...(output && { jsonSchema: toJsonSchema(output) }),
  };
  return {
    subtype: "initialize",
    cwd: resolve(cwd),
    model,
    options: Object.fromEntries(Object.entries(agentOptions).map(([name, value]) => [inSnakeCase(name), value])),
    hooks: callbacks.hooks.declarations,
    sdkMcpServers: callbacks.tools.serverNames,
  };
}

function inSnakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}
