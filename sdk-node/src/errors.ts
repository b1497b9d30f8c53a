import { inspect } from "node:util";
import type { Result } from "./result.js";
import type { ErrorCode } from "./wire.js";

/** The agent's codes, and the SDK's own. Later versions may add to them. */
export type HelmlineErrorCode = ErrorCode | "binary_not_found" | "buffer_overflow" | "cancelled" | "process_died";

export class HelmlineError extends Error {
  override name = "HelmlineError";

  constructor(
    readonly code: HelmlineErrorCode,
    message: string,
    options?: { cause: unknown },
  ) {
    super(message, options);
  }
}

/** A turn ran and failed. What it wrote and cost is in `result`. */
export class TurnError extends HelmlineError {
  override name = "TurnError";

  constructor(
    code: HelmlineErrorCode,
    message: string,
    readonly result: Result<unknown>,
  ) {
    super(code, message);
  }
}

/** A request, an option or a prompt was refused. */
export class RequestError extends HelmlineError {
  override name = "RequestError";
}

export class ProcessError extends HelmlineError {
  override name = "ProcessError";

  constructor(
    what: string,
    /** Null if a signal ended it. */
    readonly exitCode: number | null,
    readonly signal: string | null,
    /** The end of what it wrote there. */
    readonly stderr: string,
  ) {
    super("process_died", `helmline ${what}\n${stderr}`.trim());
  }
}

export class BufferOverflowError extends HelmlineError {
  override name = "BufferOverflowError";

  constructor(limit: number) {
    super("buffer_overflow", `unread frames passed maxBuffer (${limit}); read them sooner, or only await the turn`);
  }
}

export class BinaryNotFoundError extends HelmlineError {
  override name = "BinaryNotFoundError";

  constructor(problem: string, cause: unknown) {
    super("binary_not_found", `${problem}; name a helmline binary in the binary option or HELMLINE_BINARY`, { cause });
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  // `String` throws for some objects, and says nothing of most.
  return typeof error === "object" ? inspect(error) : String(error);
}
