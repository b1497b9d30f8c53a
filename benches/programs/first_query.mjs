// first_query.mjs FILE PROMPT: prints the milliseconds from importing an SDK to the result of its `query`.
const [file, prompt] = process.argv.slice(2);
const started = performance.now();
const sdk = await import(file);
const isHelmline = "HelmlineError" in sdk;
for await (const frame of sdk.query(isHelmline ? prompt : { prompt })) {
  if (frame.type === "result") console.log(String(performance.now() - started), frame.result);
}
