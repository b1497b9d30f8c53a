// The program's own tools, served to the agent as an MCP server.
import type { CallContext } from "./callbacks.js";
import { messageOf, RequestError } from "./errors.js";
import { parse, type Schema, toJsonSchema } from "./schema.js";

const SERVER = "app";
const METHOD_NOT_FOUND = -32601;

export interface Tool<Input = unknown> {
  /** Letters, digits, `_` and `-`. The model sees `mcp__app__<name>`. */
  name: string;
  description: string;
  /** Of an object. Leave it out for a tool with no input. */
  input?: Schema<Input>;
  /** Lets calls run side by side. */
  readOnly?: boolean;
  /** Leaves each call to the rules, the mode and `canUseTool`. Otherwise it runs without asking. */
  needsApproval?: boolean;
  /** The model gets a string as it is, an MCP result (`{ content: [...] }`) as such, and any other value as JSON. */
  run(input: Input, context: CallContext): unknown;
}

/** Gives `run` the type of `input`. */
export function tool<Input = Record<string, unknown>>(definition: Tool<Input>): Tool<Input> {
  return definition;
}

interface Message {
  id?: string | number;
  method: string;
  params?: { protocolVersion?: string; name?: string; arguments?: unknown; requestId?: string | number };
}

export class ToolServer {
  readonly #tools: readonly Tool[];
  readonly #listing: object[];
  readonly #calls = new Map<Message["id"], AbortController>();

  constructor(tools: readonly Tool[]) {
    checkNames(tools);
    this.#tools = tools;
    this.#listing = tools.map(({ name, description, input, readOnly = false }) => ({
      name,
      description,
      inputSchema: toJsonSchema(input ?? { type: "object", properties: {} }),
      annotations: { readOnlyHint: readOnly },
    }));
  }

  get serverNames(): string[] {
    return this.#tools.length > 0 ? [SERVER] : [];
  }

  get allowRules(): string[] {
    return this.#tools.filter((tool) => !tool.needsApproval).map((tool) => `mcp__${SERVER}__${tool.name}`);
  }

  async handle(message: unknown, context: CallContext): Promise<object> {
    const { id, method, params = {} } = message as Message;
    const reply = (result: object) => ({ jsonrpc: "2.0", id, result });
    switch (method) {
      case "initialize": {
        const serverInfo = { name: SERVER, version: "1" };
        return reply({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
      }
      case "tools/list":
        return reply({ tools: this.#listing });
      case "tools/call":
        return reply(await this.#call(id, params.name, params.arguments ?? {}, context));
      case "notifications/cancelled":
        this.#calls.get(params.requestId)?.abort();
        return reply({});
      default:
        if (id === undefined) return reply({});
        return { jsonrpc: "2.0", id, error: { code: METHOD_NOT_FOUND, message: `no such method: ${method}` } };
    }
  }

  async #call(id: Message["id"], name: string | undefined, input: unknown, { signal }: CallContext): Promise<object> {
    const controller = new AbortController();
    signal.addEventListener("abort", () => controller.abort());
    this.#calls.set(id, controller);
    try {
      const tool = this.#tools.find((tool) => tool.name === name);
      if (!tool) throw new Error(`no such tool: ${name}`);
      const parsed = await parse(tool.input, input);
      controller.signal.throwIfAborted();
      return toMcpResult(await tool.run(parsed, { signal: controller.signal }));
    } catch (error) {
      return { ...toMcpResult(messageOf(error)), isError: true };
    } finally {
      this.#calls.delete(id);
    }
  }
}

/** A name becomes part of an allow rule, where a comma or a space would start another rule. */
function checkNames(tools: readonly Tool[]): void {
  const seen = new Set<string>();
  for (const { name } of tools) {
    if (typeof name !== "string") {
      throw new RequestError(
        "invalid_option",
        "each of tools needs a name; to limit the built-in ones, use builtinTools",
      );
    }
    if (!/^[\w-]+$/.test(name) || seen.has(name)) {
      const message = `the tool name "${name}" must be unique, and have only letters, digits, _ and -`;
      throw new RequestError("invalid_option", message);
    }
    seen.add(name);
  }
}

function toMcpResult(value: unknown): object {
  if (value === undefined) return { content: [] };
  if (isMcpResult(value)) return value;
  return { content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }] };
}

function isMcpResult(value: unknown): value is object {
  const { content } = Object(value);
  const kinds = ["text", "image", "audio", "resource", "resource_link"];
  return Array.isArray(content) && content.length > 0 && content.every((block) => kinds.includes(block?.type));
}
