//! Promises 7 and 8: bad input is named and survived, and stdout holds whole frames only.

use std::io::Read;

use crate::support::*;

#[test]
fn each_bad_line_gets_one_error_that_names_the_cause() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let lines: [(&[u8], &str, &str); 8] = [
        (b"{not json", "invalid_json", "column 2"),
        (b"\"caf\xe9\"", "invalid_json", "UTF-8"),
        (deep.as_bytes(), "invalid_frame", "JSON object"),
        (b"[1]", "invalid_frame", "JSON object"),
        (br#"{"type":"user"}"#, "invalid_frame", "message"),
        (br#"{"type":"user","message":{"role":"assistant","content":"x"}}"#, "invalid_frame", "role"),
        (br#"{"type":"control_request","request_id":"7"}"#, "invalid_frame", "request"),
        (br#"{"type":"user","request_id":"7","message":{"role":"user","content":5}}"#, "invalid_frame", "content"),
    ];
    for (line, code, cause) in lines {
        agent.send_bytes(&[line, b"\n"].concat());
        let frame = agent.next().unwrap();
        assert_fields(&frame, json!({"type": "error", "error": {"code": code, "retryable": false}}));
        assert_has(frame["error"]["message"].as_str().unwrap(), cause);
    }
    assert_eq!(agent.frames.last().unwrap()["request_id"], "7");
    agent.send(json!({"type": "from_the_future"}));
    case.still_works(&mut agent);
    agent.close_stdin();
    assert_eq!((agent.wait(), agent.all("error").len()), (1, lines.len()));
}

#[test]
fn a_byte_order_mark_crlf_blank_lines_and_a_missing_last_newline_are_ordinary() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    case.model.script([text("one"), text("two")]);
    let frame = json!({"type": "user", "message": {"role": "user", "content": "hi"}, "session_id": ""});
    agent.send_bytes(format!("\u{feff}{frame}\r\n\r\n  \n{frame}").as_bytes());
    agent.finish();
    assert_eq!(agent.all("result").len(), 2);
}

#[test]
fn twenty_megabytes_pass_each_way_and_a_line_over_the_limit_is_skipped() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    agent.send_bytes(&[&vec![b'x'; (64 << 20) + 1][..], b"\n"].concat());
    assert_eq!(agent.next().unwrap()["error"]["code"], "line_too_long");
    let large = "x".repeat(20 << 20);
    case.model.script([text(&large)]);
    agent.prompt(large.as_str());
    assert!(agent.result()["result"] == large);
    assert!(case.model.last().body["messages"][0]["content"][1]["text"] == large);
    assert_eq!(agent.all("error").len(), 1);
}

#[test]
fn debug_logs_and_noisy_commands_stay_off_stdout() {
    let case = Case::new();
    let mut agent = case.start(&["--debug=trace", "--allowed-tools", "Bash"]);
    case.tools(&mut agent, [bash("echo out; echo err >&2; echo more > /dev/stdout; (echo late &)")]);
    agent.close_stdin();
    assert_eq!(agent.wait(), 0);
    let log = agent.stderr();
    assert_has(&log, "tool call");
    assert_lacks(&log, KEY);
}

#[test]
fn a_late_reader_gets_every_byte() {
    let case = Case::new();
    let (large, session) = ("y".repeat(5 << 20), new_id());
    case.model.script([text(&large)]);
    let mut agent = case.start(&["--session-id", &session]);
    agent.prompt("go");
    agent.close_stdin();
    // Once the lock is free, the session has closed and the process has nothing left to do but write.
    let stored = || std::fs::File::open(case.journal(&session)).ok().filter(|file| file.metadata().unwrap().len() > 0);
    eventually("the session to close", || stored().is_some_and(|file| file.try_lock().is_ok()));
    assert!(agent.result()["result"] == large);
    agent.finish();
}

#[test]
fn a_reader_that_leaves_early_ends_the_process_quietly() {
    let case = Case::new();
    case.model.script([text(&"y".repeat(5 << 20))]);
    let mut child = case.command(&["-p", "go"]).stdin(std::process::Stdio::null()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn half_an_emoji_is_replaced_wherever_it_comes_from() {
    let case = Case::new();
    let session = new_id();
    let mut agent = case.start(&["--session-id", &session, PARTIAL]);
    let delta = r#"{"choices":[{"delta":{"content":"cut \ud83d"},"finish_reason":"stop"}]}"#;
    let half_call = Step { calls: vec![(None, "Read".into(), r#"{"file_path":"\udc00"}"#.into())], ..Step::default() };
    case.model.script([half_call, text("fine")]);
    agent.send_bytes(br#"{"type":"user","message":{"role":"user","content":"a\ud83d b\ud83d\ude00 c\\ud83d"}}"#);
    agent.finish();
    assert_eq!(case.model.last().body["messages"][0]["content"][1]["text"], "a\u{fffd} b😀 c\\ud83d");
    let mut agent = case.start(&[&CHAT[..], &["--resume", &session]].concat());
    assert_eq!(
        case.turn(&mut agent, [Step::raw(format!("data: {delta}\n\ndata: [DONE]\n\n"))])["result"],
        "cut \u{fffd}"
    );
}

#[test]
fn unicode_line_separators_are_escaped_and_come_back_unchanged() {
    let case = Case::new();
    let odd = "a\u{2028}b\u{2029}c";
    case.write("odd.txt", odd);
    let mut agent = case.start(&[PARTIAL]);
    case.model.script([read("odd.txt"), text(odd)]);
    agent.prompt(odd);
    assert_eq!(agent.result()["result"], odd);
    assert_eq!(case.model.last().raw.matches(odd).count(), 2);
    assert_has(&Told::in_frame(agent.all("user")[0]).unwrap().text, odd);
}

#[test]
fn a_stream_that_comes_a_byte_at_a_time_is_read_whole() {
    for api in APIS {
        let case = Case::new();
        let mut agent = case.start(api);
        assert_eq!(case.turn(&mut agent, [text("日本語 😀 é").byte_by_byte()])["result"], "日本語 😀 é");
    }
}

#[test]
fn no_cut_falls_inside_a_character() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    for shift in 0..4 {
        let long = format!("{}{}", "x".repeat(shift), "😀語".repeat(20_000));
        case.write("long.txt", format!("{long}{}", "x".repeat(shift)));
        let search = call("Grep", json!({"pattern": "語", "output_mode": "content"}));
        for told in case.tools(&mut agent, [bash("cat long.txt"), read("long.txt"), search]) {
            assert_has(told.ok(), "😀語😀");
            assert_lacks(told.ok(), "\u{fffd}");
        }
        case.model.script([text("fine")]);
        agent.prompt(long.as_str());
        agent.result();
        assert_has(&case.model.last().raw, &long);
    }
    let [told] = case.tools(&mut agent, [bash(r"printf 'good \xff\xfe 語'")]);
    assert_eq!(told.ok(), "good \u{fffd}\u{fffd} 語");
}

#[test]
fn debug_logs_that_nobody_reads_stop_nothing() {
    let case = Case::new();
    case.write("replay.jsonl", r#"{"tools": [{"name": "Nothing"}]}"#.repeat(1500) + r#"{"text": "done"}"#);
    let flags = ["-p", "go", "--debug", "--replay", "replay.jsonl", "--max-turns", "2000"];
    let mut child = case.command(&flags).stdin(std::process::Stdio::null()).spawn().unwrap();
    let _unread = child.stderr.take();
    eventually("the exit", || child.try_wait().unwrap().is_some());
    assert_eq!(child.wait_with_output().unwrap().stdout, b"done\n");
}

#[test]
fn a_request_that_is_too_deep_to_read_still_gets_its_answer() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    let deep = (0..200).fold(Value::Null, |inner, _| json!([inner]));
    assert_has(&agent.control("set_model", json!({"model": deep})).to_string(), "set_model: ");
    case.still_works(&mut agent);
}
