// Answers the agent's requests with the program's callbacks.
import { messageOf } from "./errors.js";
import { HookRegistry } from "./hooks.js";
import type { SessionOptions } from "./options.js";
import { ToolServer } from "./tools.js";
import type { AgentRequest, Approval, CanUseTool, ControlResponseOfAnyValue } from "./wire.js";

export interface CallContext {
  /** Aborts when the answer is no longer wanted: on an interrupt, a timeout or the end of the session. */
  signal: AbortSignal;
}

/** Decides a call that no rule or mode has decided. If it throws, the call is denied. */
export type PermissionCallback = (
  request: CanUseTool,
  context: CallContext,
) => boolean | Approval | PromiseLike<boolean | Approval>;

export class Callbacks {
  readonly hooks: HookRegistry;
  readonly tools: ToolServer;
  readonly #canUseTool: PermissionCallback | undefined;
  readonly #respond: (response: ControlResponseOfAnyValue) => void;
  readonly #open = new Map<string, AbortController>();

  constructor(options: SessionOptions, respond: (response: ControlResponseOfAnyValue) => void) {
    this.hooks = new HookRegistry(options.hooks ?? {});
    this.tools = new ToolServer(options.tools ?? []);
    this.#canUseTool = options.canUseTool;
    this.#respond = respond;
  }

  async answer(request_id: string, request: AgentRequest): Promise<void> {
    const controller = new AbortController();
    const { signal } = controller;
    this.#open.set(request_id, controller);
    try {
      const response = await this.#call(request, { signal });
      if (!signal.aborted) this.#respond({ subtype: "success", request_id, response });
    } catch (error) {
      // This also covers an answer that is too large to send, or is not JSON.
      if (!signal.aborted) this.#respond({ subtype: "error", request_id, error: messageOf(error) });
    } finally {
      this.#open.delete(request_id);
    }
  }

  cancel(requestId: string): void {
    this.#open.get(requestId)?.abort();
  }

  cancelAll(): void {
    for (const controller of this.#open.values()) controller.abort();
  }

  async #call(request: AgentRequest, context: CallContext): Promise<unknown> {
    switch (request.subtype) {
      case "can_use_tool": {
        const answer = await this.#canUseTool?.(request, context);
        return typeof answer === "boolean" ? { behavior: answer ? "allow" : "deny" } : answer;
      }
      case "hook_callback":
        return this.hooks.run(request.callback_id, request.input, context);
      case "mcp_message":
        return { mcp_response: await this.tools.handle(request.message, context) };
      default:
        throw new Error(`this SDK cannot answer ${(request as AgentRequest).subtype}`);
    }
  }
}
