import { BufferOverflowError } from "./errors.js";
import type { RoutedOutputFrame } from "./wire.js";

type Plumbing = `control_${string}` | "command_lifecycle" | "keep_alive" | "error";

/** A frame, as on the wire. A newer binary may send kinds that are not listed here; they pass through. */
export type Frame = Exclude<RoutedOutputFrame, { type: Plumbing }>;

const DEFAULT_MAX_BUFFER = 64 << 20;

/** Frames that wait for one reader. The writer never waits, since it serves every session of the process. */
export class FrameBuffer {
  readonly #limit: number;
  #incoming: [Frame, number][] = [];
  /** The next one last: `shift` is slow on a long array. */
  #outgoing: [Frame, number][] = [];
  #size = 0;
  #ended = false;
  #wake: (() => void) | undefined;
  /** Set once frames have been dropped for lack of room. */
  overflow: BufferOverflowError | undefined;

  constructor(limit = DEFAULT_MAX_BUFFER) {
    this.#limit = limit;
  }

  push(frame: Frame, size: number): void {
    if (this.overflow) return;
    // Only what already waits counts, so a frame of any size reaches a reader who keeps up.
    if (this.#size > this.#limit) {
      this.overflow = new BufferOverflowError(this.#limit);
      this.clear();
    } else {
      this.#incoming.push([frame, size]);
      this.#size += size;
    }
    this.#wake?.();
  }

  clear(): void {
    this.#incoming = [];
    this.#outgoing = [];
    this.#size = 0;
  }

  end(): void {
    this.#ended = true;
    this.#wake?.();
  }

  async *read(): AsyncGenerator<Frame, void> {
    while (!this.overflow) {
      if (this.#outgoing.length === 0) this.#outgoing = this.#incoming.splice(0).reverse();
      const next = this.#outgoing.pop();
      if (next) {
        this.#size -= next[1];
        yield next[0];
      } else if (this.#ended) {
        return;
      } else {
        await new Promise<void>((wake) => {
          this.#wake = wake;
        });
      }
    }
    throw this.overflow;
  }
}
