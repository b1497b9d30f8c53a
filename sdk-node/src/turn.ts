import { randomUUID } from "node:crypto";
import { HelmlineError } from "./errors.js";
import { type Frame, FrameBuffer } from "./frames.js";
import type { SessionOptions, TurnOptions } from "./options.js";
import { type Result, toResult } from "./result.js";
import { textOf } from "./text.js";
import type { ResultFrame } from "./wire.js";

/** What a turn hands to whoever runs its prompt. */
export interface TurnPort {
  uuid: string;
  /** Aborts when the turn is no longer wanted. */
  signal: AbortSignal;
  deliver(frame: Frame, size: number): void;
}

/** A prompt under way. Await it for its result, or iterate it for its frames, or first iterate and then await. */
export class Turn<Output = unknown> implements PromiseLike<Result<Output>>, AsyncIterable<Frame>, AsyncDisposable {
  /** The prompt's uuid, which `rewindFiles` and `resumeSessionAt` take. */
  readonly id: string = randomUUID();
  readonly #frames: FrameBuffer;
  readonly #stop = new AbortController();
  readonly #result: Promise<Result<Output>>;
  #use: "undecided" | "awaited" | "iterated" = "undecided";

  /** @internal */
  constructor(run: (port: TurnPort) => Promise<ResultFrame>, options: SessionOptions<Output> & TurnOptions) {
    this.#frames = new FrameBuffer(options.maxBuffer);
    this.#result = this.#run(run, options);
    // A turn that nobody looks at, as a steer often is, must not end the host with an unhandled rejection.
    this.#result.catch(() => {});
  }

  // biome-ignore lint/suspicious/noThenProperty: a turn is meant to be awaited
  then<A = Result<Output>, B = never>(
    onResult?: ((result: Result<Output>) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    if (this.#use === "undecided") {
      this.#use = "awaited";
      this.#frames.clear();
    }
    return this.#result.then(onResult, onError);
  }

  catch<B>(onError: (error: unknown) => B | PromiseLike<B>): Promise<Result<Output> | B> {
    return this.then(null, onError);
  }

  finally(onSettled: () => void): Promise<Result<Output>> {
    return this.then().finally(onSettled);
  }

  /** The frames, ending with the `result`. A failed turn then throws. Leaving early stops the turn. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Frame, void> {
    if (this.#use === "iterated") throw new TypeError("a turn can be iterated only once");
    this.#use = "iterated";
    try {
      yield* this.#frames.read();
      await this.#result;
    } finally {
      await this.cancel();
    }
  }

  /** Iterates the turn for its text alone, as it streams. */
  text(): AsyncGenerator<string, void> {
    return textOf(this);
  }

  /** Withdraws the prompt, or interrupts it if it runs, and waits until it is over. */
  async cancel(): Promise<void> {
    this.#stop.abort(new HelmlineError("cancelled", "the turn was cancelled"));
    await this.#result.catch(() => {});
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.cancel();
  }

  async #run(
    run: (port: TurnPort) => Promise<ResultFrame>,
    { signal, output }: SessionOptions<Output> & TurnOptions,
  ): Promise<Result<Output>> {
    const stopped = this.#stop.signal;
    const abort = () => this.#stop.abort(signal?.reason);
    signal?.addEventListener("abort", abort);
    try {
      signal?.throwIfAborted();
      const frame = await run({ uuid: this.id, signal: stopped, deliver: (frame, size) => this.#keep(frame, size) });
      return await toResult(frame, output);
    } catch (error) {
      throw stopped.aborted ? stopped.reason : error;
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#frames.end();
    }
  }

  #keep(frame: Frame, size: number): void {
    if (this.#use === "awaited") return;
    this.#frames.push(frame, size);
    // A turn that is still undecided runs on, because it may yet be awaited, which needs no frames.
    if (this.#frames.overflow && this.#use === "iterated") this.#stop.abort(this.#frames.overflow);
  }
}
