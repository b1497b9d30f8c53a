import { messageOf, TurnError } from "./errors.js";
import { parse, type Schema } from "./schema.js";
import type { PermissionDenial, PipelineReport, ResultFrame, Usage } from "./wire.js";

export interface Result<Output = unknown> {
  text: string;
  /** The value that the `output` option asked for. */
  output: Output;
  /** This turn's cost. Null if the model has no known price. */
  costUsd: number | null;
  usage: Usage;
  sessionId: string;
  denials: PermissionDenial[];
  /** How the pipeline stands, if the prompt was for one. */
  pipeline: PipelineReport | null;
  frame: ResultFrame;
}

/** Throws a `TurnError` for a turn that failed. */
export async function toResult<Output>(frame: ResultFrame, output?: Schema<Output>): Promise<Result<Output>> {
  const result = {
    text: frame.result ?? "",
    output: undefined,
    costUsd: frame.turn_cost_usd ?? null,
    usage: frame.usage,
    sessionId: frame.session_id,
    denials: frame.permission_denials,
    pipeline: frame.pipeline ?? null,
    frame,
  };
  if (frame.is_error) {
    throw new TurnError(frame.error_code ?? "internal_error", frame.errors?.join("; ") || frame.subtype, result);
  }
  // A command such as /compact succeeds with no value.
  const schema = "structured_output" in frame ? output : undefined;
  try {
    return { ...result, output: await parse(schema, frame.structured_output) };
  } catch (error) {
    throw new TurnError("invalid_output", `the output does not fit its schema: ${messageOf(error)}`, result);
  }
}
