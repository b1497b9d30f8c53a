// One process: matches replies to requests, and hands every other frame to its channel.
import { HelmlineError, RequestError } from "./errors.js";
import type { ProcessOptions } from "./options.js";
import { AgentProcess } from "./process.js";
import type { ControlResponseOfAnyValue, ErrorCode, RoutedOutputFrame } from "./wire.js";

/** Any control request, also one that is newer than these types. */
export interface ControlRequest {
  subtype: string;
  [field: string]: unknown;
}

export type ChannelFrame = Exclude<RoutedOutputFrame, { type: "control_response" | "keep_alive" }>;

export interface Listener {
  receive(frame: ChannelFrame, size: number): void;
  /** No frame will follow. */
  end(error: HelmlineError): void;
}

interface Waiter {
  resolve(reply: unknown): void;
  reject(error: HelmlineError): void;
}

export class Connection {
  readonly listeners = new Map<string, Listener>();
  readonly #process: AgentProcess;
  readonly #requests = new Map<string, Waiter>();
  #lastId = 0;
  /** Why no more prompts or requests can be sent. */
  #refusal: HelmlineError | undefined;

  constructor(options: ProcessOptions) {
    this.#process = new AgentProcess(options, (frame, size) => this.#route(frame, size));
    void this.#process.ended.then((death) => {
      this.#refusal ??= death;
      for (const request of this.#requests.values()) request.reject(this.#refusal);
      for (const listener of this.listeners.values()) listener.end(this.#refusal);
      this.#requests.clear();
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  nextId(): string {
    return String(++this.#lastId);
  }

  send(frame: object): void {
    if (this.#refusal) throw this.#refusal;
    this.#process.send(frame);
  }

  /** Works during `close` too, when SessionEnd hooks run. */
  respond(response: ControlResponseOfAnyValue, channel: string): void {
    this.#process.send({ type: "control_response", channel, response });
  }

  request<Reply>(request: ControlRequest, channel?: string): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const id = this.nextId();
      this.send({ type: "control_request", channel, request_id: id, request });
      this.#requests.set(id, { resolve, reject });
    });
  }

  close(): Promise<void> {
    if (!this.#refusal) {
      this.send({ type: "control_request", request_id: this.nextId(), request: { subtype: "close" } });
      this.#refusal = new HelmlineError("session_ended", "the client is closed");
    }
    return this.#process.waitForExit();
  }

  #route(frame: RoutedOutputFrame, size: number): void {
    if (frame.type === "control_response") {
      const { response } = frame;
      const request = this.#requests.get(response.request_id);
      this.#requests.delete(response.request_id);
      if (response.subtype === "success") {
        request?.resolve(response.response);
      } else {
        const { error_code } = response as { error_code?: ErrorCode };
        request?.reject(new RequestError(error_code ?? "internal_error", response.error ?? "the request was refused"));
      }
    } else if (frame.type !== "keep_alive" && frame.channel) {
      this.listeners.get(frame.channel)?.receive(frame, size);
    }
  }
}
