import type { Frame } from "./frames.js";

interface StreamEvent {
  type: string;
  delta?: { type?: string; text: string };
}

/** The main agent's text: in pieces where it streams, else block by block. */
export async function* textOf(frames: AsyncIterable<Frame>): AsyncGenerator<string, void> {
  let streams = false;
  for await (const frame of frames) {
    if (frame.type === "stream_event" && !frame.parent_tool_use_id) {
      const { type, delta } = frame.event as StreamEvent;
      streams ||= type !== "pipeline_event";
      if (delta?.type === "text_delta") yield delta.text;
    } else if (frame.type === "assistant" && !streams && !frame.parent_tool_use_id && !frame.error) {
      for (const block of frame.message.content) {
        if (block.type === "text") yield block.text;
      }
    }
  }
}
