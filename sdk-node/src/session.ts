import { Channel } from "./channel.js";
import type { ControlRequest } from "./connection.js";
import type { Frame } from "./frames.js";
import { overlay, type SessionOptions, type TurnOptions } from "./options.js";
import { Turn } from "./turn.js";
import type { Content, ContextUsage, PermissionMode, Priority, Rewind } from "./wire.js";

/** One conversation. `Client.session` opens it. */
export class Session<Output = unknown> implements AsyncDisposable {
  readonly #channel: Channel;
  readonly #options: SessionOptions<Output>;

  /** @internal */
  constructor(channel: Channel, options: SessionOptions<Output>) {
    this.#channel = channel;
    this.#options = options;
  }

  /** What `resume` takes. The prompt `/clear` changes it. */
  get id(): string {
    return this.#channel.sessionId;
  }

  /** Sends a prompt at once. It runs after those before it. */
  prompt(content: Content, options?: TurnOptions): Turn<Output> {
    return this.#turn(content, "later", options);
  }

  /** Joins the running turn at its next step, and shares its result. With none running, it is a prompt. */
  steer(content: Content, options?: TurnOptions): Turn<Output> {
    return this.#turn(content, "next", options);
  }

  /** Stops the running turn, which fails with `interrupted`. Waiting prompts still run, unless `cancelQueued`. */
  async interrupt({ cancelQueued = false } = {}): Promise<void> {
    await this.request({ subtype: "interrupt", cancel_queued: cancelQueued });
  }

  /** Applies to later prompts. Null means the default. Returns the model's full id. */
  async setModel(model: string | null): Promise<string> {
    const reply = await this.request<{ model: string }>({ subtype: "set_model", model });
    this.#options.model = reply.model;
    return reply.model;
  }

  async setPermissionMode(mode: PermissionMode): Promise<void> {
    await this.request({ subtype: "set_permission_mode", mode });
    this.#options.permissionMode = mode;
  }

  /** Opens a copy of the conversation, with this session's options under those given. */
  async fork<Forked = Output>(options: SessionOptions<Forked> = {}): Promise<Session<Forked>> {
    const { sessionId, continue: _, name, resumeSessionAt, resumeDropsTurn, ...inherited } = this.#options;
    const merged = overlay({ ...inherited, resume: this.id, forkSession: true }, options);
    return new Session(await Channel.open(this.#channel.connection, merged), merged);
  }

  contextUsage(): Promise<ContextUsage> {
    return this.request({ subtype: "get_context_usage" });
  }

  /** Puts back the files that Edit and Write have changed since the prompt with this `Turn.id`. */
  rewindFiles(turnId: string, { dryRun = false, force = false } = {}): Promise<Rewind> {
    return this.request({ subtype: "rewind_files", user_message_id: turnId, dry_run: dryRun, force });
  }

  /** The frames that belong to no turn, such as the end of a background command, until the session ends. */
  events(): AsyncGenerator<Frame, void> {
    return this.#channel.events();
  }

  /** Sends any control request, as on the wire, and returns its reply. */
  request<Reply = unknown>(request: ControlRequest): Promise<Reply> {
    return this.#channel.request(request);
  }

  /** Ends the session. Its open turns fail with `session_ended`. Safe to call twice, and from a callback. */
  close(): Promise<void> {
    return this.#channel.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #turn(content: Content, priority: Priority, options?: TurnOptions): Turn<Output> {
    return new Turn((port) => this.#channel.run(content, port, priority), { ...this.#options, ...options });
  }
}
