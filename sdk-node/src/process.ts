// The child process, and the lines to and from it.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { resolve } from "node:path";
import { findBinary } from "./binary.js";
import { BinaryNotFoundError, type HelmlineError, ProcessError, RequestError } from "./errors.js";
import type { ProcessOptions } from "./options.js";
import type { RoutedOutputFrame } from "./wire.js";

const ARGUMENTS = ["--input-format", "stream-json", "--output-format", "stream-json"];
const MAX_LINE_BYTES = 64 << 20;
const STDERR_TAIL_LENGTH = 8 << 10;
const EXIT_GRACE_MS = 5000;

export class AgentProcess {
  /** Resolves after the last frame, with the error for whatever still waits. */
  readonly ended: Promise<HelmlineError>;
  readonly #child: ChildProcessWithoutNullStreams;
  #stderr = "";
  #strayLine: string | undefined;

  constructor(options: ProcessOptions, receive: (frame: RoutedOutputFrame, size: number) => void) {
    const binary = options.binary ?? findBinary();
    // With CLAUDE_CODE_ENTRYPOINT, helmline would take its home and trust from another SDK's conventions.
    const { CLAUDE_CODE_ENTRYPOINT: _, ...env } = options.processEnv ?? process.env;
    if (options.home) env.HELMLINE_HOME = resolve(options.home);
    // Detached, so that Ctrl-C is the host's to handle. helmline still exits when the host does.
    this.#child = spawn(binary, ARGUMENTS, { env, detached: true });
    this.ended = new Promise((end) => {
      this.#child.on("error", (cause) => end(new BinaryNotFoundError(`cannot run helmline: ${cause.message}`, cause)));
      this.#child.on("close", (code, signal) => end(this.#death(code, signal)));
    });
    // A write fails only if the process is gone, which `ended` reports with the cause.
    this.#child.stdin.on("error", () => {});
    this.#child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_TAIL_LENGTH);
    });
    this.#child.stdout.setEncoding("utf8").on(
      "data",
      splitLines((line) => {
        const frame = this.#parse(line);
        if (frame) receive(frame, line.length);
      }),
    );
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  send(frame: object): void {
    const line = Buffer.from(`${JSON.stringify(frame)}\n`);
    // helmline skips such a line unread, so its refusal could not say whose it was.
    if (line.length > MAX_LINE_BYTES) throw new RequestError("line_too_long", "the frame is over the limit of 64 MiB");
    this.#child.stdin.write(line);
  }

  /** Kills the process if that takes too long. */
  async waitForExit(): Promise<void> {
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), EXIT_GRACE_MS);
    await this.ended;
    clearTimeout(timer);
  }

  #parse(line: string): RoutedOutputFrame | undefined {
    try {
      return JSON.parse(line);
    } catch {
      // It may have been a result, and then its turn would wait for ever.
      this.#strayLine ??= line.slice(0, 200);
      this.#child.kill("SIGKILL");
      return undefined;
    }
  }

  #death(code: number | null, signal: string | null): ProcessError {
    const exit = signal ? `was killed by ${signal}` : `exited with code ${code}`;
    const what = this.#strayLine === undefined ? exit : `wrote a line that is not JSON: ${this.#strayLine}`;
    return new ProcessError(what, code, signal, this.#stderr);
  }
}

/** Splits at LF alone: `readline` also splits at CR, and in some versions at U+2028 and U+2029. */
function splitLines(onLine: (line: string) => void): (chunk: string) => void {
  let unfinished = "";
  return (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) onLine(line);
  };
}
