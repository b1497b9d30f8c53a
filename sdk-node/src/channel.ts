// One session on the wire: sends its prompts, and finds the turn that each frame belongs to.
import { Callbacks } from "./callbacks.js";
import type { ChannelFrame, Connection, ControlRequest, Listener } from "./connection.js";
import { HelmlineError, RequestError } from "./errors.js";
import { type Frame, FrameBuffer } from "./frames.js";
import { initializeRequest, type SessionOptions } from "./options.js";
import type { TurnPort } from "./turn.js";
import type { Content, Initialized, Priority, Receipt, ResultFrame } from "./wire.js";

interface OpenPrompt extends TurnPort {
  resolve(result: ResultFrame): void;
  reject(error: HelmlineError): void;
}

export class Channel implements Listener {
  sessionId = "";
  readonly #name: string;
  readonly #callbacks: Callbacks;
  readonly #maxBuffer: number | undefined;
  readonly #prompts = new Map<string, OpenPrompt>();
  /** The prompt that began the running turn, and those that joined it. */
  readonly #running = new Set<OpenPrompt>();
  #events: FrameBuffer;
  #isReadingEvents = false;
  #closed: Promise<void> | undefined;
  #end: HelmlineError | undefined;

  static async open(connection: Connection, options: SessionOptions): Promise<Channel> {
    const channel = new Channel(connection, options);
    try {
      const reply = await channel.request<Initialized>(initializeRequest(options, channel.#callbacks));
      // A misspelt limit or deny rule must not pass in silence.
      if (reply.ignored_options.length > 0) {
        throw new RequestError("invalid_option", `unknown options: ${reply.ignored_options.join(", ")}`);
      }
      channel.sessionId = reply.session_id;
      return channel;
    } catch (error) {
      await channel.close();
      throw error;
    }
  }

  private constructor(
    readonly connection: Connection,
    options: SessionOptions,
  ) {
    this.#name = connection.nextId();
    this.#maxBuffer = options.maxBuffer;
    this.#events = new FrameBuffer(this.#maxBuffer);
    this.#callbacks = new Callbacks(options, (response) => connection.respond(response, this.#name));
    connection.listeners.set(this.#name, this);
  }

  async request<Reply>(request: ControlRequest): Promise<Reply> {
    this.#checkOpen();
    return this.connection.request(request, this.#name);
  }

  run(content: Content, port: TurnPort, priority?: Priority): Promise<ResultFrame> {
    return new Promise((resolve, reject) => {
      this.#checkOpen();
      const { uuid, signal } = port;
      const message = { role: "user", content };
      // The refusal of a malformed prompt names only its `request_id`.
      this.connection.send({ type: "user", channel: this.#name, uuid, request_id: uuid, priority, message });
      this.#prompts.set(uuid, { ...port, resolve, reject });
      // Stopping fails only if the session is ending, which settles the prompt too.
      signal.addEventListener("abort", () => this.#stop(uuid).catch(() => {}));
    });
  }

  async *events(): AsyncGenerator<Frame, void> {
    if (this.#isReadingEvents) throw new TypeError("a session's events can have only one reader at a time");
    this.#isReadingEvents = true;
    try {
      yield* this.#events.read();
      if (this.#end && this.#end.code !== "session_ended") throw this.#end;
    } finally {
      this.#isReadingEvents = false;
      if (this.#events.overflow && !this.#end) this.#events = new FrameBuffer(this.#maxBuffer);
    }
  }

  close(): Promise<void> {
    const end = () => this.end(new HelmlineError("session_ended", "the session is closed"));
    // If the request fails, the session is gone already.
    this.#closed ??= this.request({ subtype: "end_session" }).then(end, end);
    return this.#closed;
  }

  end(error: HelmlineError): void {
    this.#end ??= error;
    this.connection.listeners.delete(this.#name);
    for (const uuid of this.#prompts.keys()) this.#take(uuid)?.reject(error);
    this.#callbacks.cancelAll();
    this.#events.end();
  }

  receive(frame: ChannelFrame, size: number): void {
    switch (frame.type) {
      case "control_request":
        void this.#callbacks.answer(frame.request_id, frame.request);
        break;
      case "control_cancel_request":
        this.#callbacks.cancel(frame.request_id);
        break;
      case "command_lifecycle":
        this.#track(frame);
        break;
      case "error":
        this.#take(frame.request_id ?? "")?.reject(new RequestError(frame.error.code, frame.error.message));
        break;
      case "result":
        this.#settle(frame, size);
        break;
      default:
        if (frame.type === "conversation_reset") this.sessionId = frame.new_conversation_id;
        if (this.#running.size === 0) this.#events.push(frame, size);
        for (const prompt of this.#running) prompt.deliver(frame, size);
    }
  }

  #checkOpen(): void {
    if (this.#end) throw this.#end;
    if (this.#closed) throw new HelmlineError("session_ended", "the session is closed");
  }

  #track({ command_uuid, state }: Receipt): void {
    const prompt = this.#prompts.get(command_uuid);
    if (prompt && state === "started") this.#running.add(prompt);
    if (state === "cancelled")
      this.#take(command_uuid)?.reject(new HelmlineError("cancelled", "the prompt was withdrawn"));
  }

  #settle(frame: Frame & ResultFrame, size: number): void {
    const prompts = (frame.user_message_uuids ?? []).flatMap((uuid) => this.#take(uuid) ?? []);
    if (prompts.length === 0) this.#events.push(frame, size);
    for (const prompt of prompts) {
      prompt.deliver(frame, size);
      prompt.resolve(frame);
    }
  }

  #take(uuid: string): OpenPrompt | undefined {
    const prompt = this.#prompts.get(uuid);
    this.#prompts.delete(uuid);
    if (prompt) this.#running.delete(prompt);
    return prompt;
  }

  /** `interrupt` stops whichever turn runs, so it is sent only for a prompt that has started and has no result. */
  async #stop(uuid: string): Promise<void> {
    if (!this.#prompts.has(uuid)) return;
    const withdraw = { subtype: "cancel_async_message", message_uuid: uuid };
    const { cancelled } = await this.request<{ cancelled: boolean }>(withdraw);
    if (!cancelled && this.#prompts.has(uuid)) await this.request({ subtype: "interrupt", message_uuid: uuid });
  }
}
