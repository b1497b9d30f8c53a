// Runs each prompt on stdin in a new session of the Node SDK, and prints how many pieces of text came.
import { createInterface } from "node:readline";

const { Client } = await import(process.argv[2]);
const client = new Client();
console.log('{"ready":true}');
for await (const line of createInterface({ input: process.stdin })) {
  const session = await client.session();
  let pieces = 0;
  for await (const _ of session.prompt(JSON.parse(line).prompt).text()) pieces++;
  console.log(JSON.stringify({ pieces }));
}
await client.close();
