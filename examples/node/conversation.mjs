// Two turns in one session: stream a plan, then carry it out, deciding each call that needs approval.
import { Client } from "helmline";

const client = new Client();
try {
  const session = await client.session({
    permissionMode: "plan",
    canUseTool({ tool_name }) {
      const allowed = tool_name === "Edit" || tool_name === "Write";
      console.log(allowed ? "Allowed" : "Denied", tool_name);
      return allowed;
    },
  });
  for await (const text of session.prompt("Plan a fix for the failing test").text()) process.stdout.write(text);
  console.log();

  await session.setPermissionMode("default");
  const turn = session.prompt("Now make it", { signal: AbortSignal.timeout(300_000) });
  console.log((await turn).text);
  const { filesChanged } = await session.rewindFiles(turn.id, { dryRun: true });
  console.log("Changed:", ...filesChanged);
} finally {
  await client.close();
}
