// Get a typed value in place of prose.
import { query } from "helmline";
import { z } from "zod";

const Review = z.object({ findings: z.array(z.object({ file: z.string(), line: z.int(), problem: z.string() })) });

const { output } = await query("Review the uncommitted changes", { output: Review });
for (const { file, line, problem } of output.findings) console.log(`${file}:${line}: ${problem}`);
