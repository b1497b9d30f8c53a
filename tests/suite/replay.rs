//! `--replay`, and the example that runs on it.

use crate::support::*;

#[test]
fn replies_are_played_while_tools_and_permissions_stay_real() {
    let case = Case::new();
    let lines = [
        r#"{"error": {"status": 529}}"#,
        r#"{"text": "Writing.", "tools": [{"name": "Write", "input": {"file_path": "a", "content": "x"}}]}"#,
        "",
        r#"{"tools": [{"name": "Bash", "input": {"command": "rm a"}}]}"#,
        r#"{"text": "All done.", "usage": {"input_tokens": 1000000}}"#,
    ];
    case.write("replay.jsonl", format!("\u{feff}{}", lines.join("\r\n")));
    let mut agent = case.start(&["--replay", "replay.jsonl", "--permission-mode", "acceptEdits", PARTIAL]);
    let result = case.turn(&mut agent, []);
    assert_fields(&result, json!({"result": "All done.", "num_turns": 3, "turn_cost_usd": 3.0}));
    assert_eq!((case.read("a").as_str(), &result["permission_denials"][0]["tool_name"]), ("x", &json!("Bash")));
    assert_eq!((agent.all("api_retry").len(), agent.all("stream_event").is_empty()), (1, false));
    assert_fields(&case.turn(&mut agent, []), json!({"is_error": true, "error_code": "replay_exhausted"}));
    assert_eq!(case.model.count(), 0);
}

#[test]
fn a_mistake_in_the_file_is_named_with_its_line() {
    let case = Case::new();
    case.write("replay.jsonl", "{\"text\": \"fine\"}\n{\"txet\": \"oops\"}\n");
    let run = case.run(&["-p", "go", "--replay", "replay.jsonl"]);
    assert_eq!(run.code, 2);
    ["replay.jsonl", "txet", "line 2"].iter().for_each(|words| assert_has(&run.stderr, words));
}

#[test]
fn the_demo_fixes_a_copy_of_the_example_with_no_key() {
    let case = Case::new();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/durations/durations.py");
    let before = std::fs::read(example).unwrap();
    let mut demo = case.program(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/demo.sh"));
    demo.env("HELMLINE", env!("CARGO_BIN_EXE_helmline")).env("TMPDIR", &case.root).env_remove("ANTHROPIC_API_KEY");
    let run = run(&mut demo, b"");
    assert_eq!(run.code, 0, "{}", run.stderr);
    ["replay", "+UNIT_SECONDS", "OK"]
        .iter()
        .for_each(|words| assert_has(&format!("{}{}", run.stdout, run.stderr), words));
    assert_eq!((std::fs::read(example).unwrap(), case.model.count()), (before, 0));
}

#[test]
fn what_was_recorded_plays_back() {
    for api in APIS {
        let case = Case::new();
        let broken = Step { calls: vec![(None, "Read".into(), "{\"file".into())], ..Step::default() };
        case.model.script([status(529, "busy"), write("a", "x"), broken, text(&format!("done {KEY}"))]);
        let file = case.root.join("replies.jsonl");
        std::fs::write(&file, "stale").unwrap();
        let flags =
            |flag| [api, &EDITS, &["-p", "go", "--output-format", "json", flag, file.to_str().unwrap()]].concat();
        let recorded = check_frame(&case.run(&flags("--record")).stdout);
        assert_lacks(&std::fs::read_to_string(&file).unwrap(), KEY);
        std::fs::remove_file(case.work.join("a")).unwrap();
        let expected =
            json!({"num_turns": 3, "usage": recorded["usage"], "total_cost_usd": recorded["total_cost_usd"]});
        assert_fields(&check_frame(&case.run(&flags("--replay")).stdout), expected);
        assert_eq!((case.read("a"), case.model.count()), ("x".into(), 4));
    }
}

#[test]
fn a_recorded_summary_never_passes_for_the_answer() {
    let case = Case::new();
    let file = case.write("replies.jsonl", r#"{"text": "notes", "aside": true}"#);
    let run = case.run(&["-p", "go", "--replay", file.to_str().unwrap()]);
    assert_eq!((run.code, run.stdout.trim()), (1, ""));
    assert_has(&run.stderr, "recorded with");
}
