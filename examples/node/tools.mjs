// Give the model a function of this program's, and watch its calls with a hook.
import { query, tool } from "helmline";
import { z } from "zod";

const tickets = new Map([[7, "The parser crashes on empty input"]]);

const getTicket = tool({
  name: "get_ticket",
  description: "Reads a ticket from the tracker",
  input: z.object({ id: z.int() }),
  readOnly: true,
  run: ({ id }) => tickets.get(id) ?? `There is no ticket ${id}`,
});

const result = await query("What causes ticket 7?", {
  tools: [getTicket],
  hooks: { PostToolUse: ({ tool_name }) => console.log("Ran", tool_name) },
});
console.log(result.text);
