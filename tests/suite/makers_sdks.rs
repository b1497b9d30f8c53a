//! The makers' own SDKs judge our requests and our scripted streams, so that the tests do not merely agree with themselves.

use crate::{images::png, support::*};

#[test]
fn requests_fit_the_makers_types_and_their_sdks_read_our_streams() {
    let case = Case::new();
    case.write("a.pdf", "%PDF-1.7");
    case.write("a.png", png(4, 4));
    let step = || {
        let reads = calls([read("a.pdf"), read("a.png"), read("missing")]);
        Step { thinking: Some("so".into()), calls: reads.calls, ..text("Let me look") }
    };
    for flags in [
        "-m sonnet --effort max",
        "-m claude-haiku-4-5",
        "-m claude-sonnet-5-5 --no-thinking-enabled",
        "-m gpt-6.1-terra --effort high --max-output-tokens 999",
        "-m gpt-6-luna --no-thinking-enabled",
        "-m gpt-5.1 --api chat --effort low --max-output-tokens 999",
    ] {
        let mut agent = case.start(&flags.split(' ').collect::<Vec<_>>());
        assert_eq!(case.turn(&mut agent, [step(), text("done")])["result"], "done");
        case.still_works(&mut agent);
    }
    let requests: Value = case.model.seen().iter().map(|seen| json!({"path": seen.path, "body": seen.body})).collect();
    case.model.script([step(), step(), step()]);
    let root = env!("CARGO_MANIFEST_DIR");
    let mut python = case.program(format!("{root}/target/python-tools/bin/python"));
    python.arg(format!("{root}/tests/conformance/makers_sdks.py"));
    let run = run(&mut python, json!({"url": case.model.url, "requests": requests}).to_string().as_bytes());
    assert_eq!(run.code, 0, "{}", run.stderr);
    let calls = ["a.pdf", "a.png", "missing"].map(|path| json!({"name": "Read", "input": {"file_path": path}}));
    let reply = json!({"text": "Let me look", "calls": calls, "output_tokens": 10});
    assert_eq!(run.stdout.parse::<Value>().unwrap(), json!([reply, reply, reply]));
}
