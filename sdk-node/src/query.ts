import { Channel } from "./channel.js";
import { Connection } from "./connection.js";
import type { ProcessOptions, SessionOptions, TurnOptions } from "./options.js";
import { Turn } from "./turn.js";
import type { Content } from "./wire.js";

export interface QueryOptions<Output = unknown> extends ProcessOptions, SessionOptions<Output>, TurnOptions {}

/** Runs one prompt on a process of its own, which has exited by the time that the turn is over. */
export function query<Output = unknown>(prompt: Content, options: QueryOptions<Output> = {}): Turn<Output> {
  const { binary, home, processEnv, signal, ...sessionOptions } = options;
  return new Turn(async (port) => {
    const connection = new Connection({ binary, home, processEnv });
    // The session may not be open yet, and then there is no turn to interrupt.
    port.signal.addEventListener("abort", () => void connection.close());
    try {
      const channel = await Channel.open(connection, sessionOptions);
      return await channel.run(prompt, port);
    } finally {
      await connection.close();
    }
  }, options);
}
