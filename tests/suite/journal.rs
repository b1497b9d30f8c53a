//! Promise 4: what was shown is stored.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

fn rows(case: &Case, session: &str) -> Vec<Value> {
    fs::read_to_string(case.journal(session)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_message_is_stored_before_it_is_shown_and_a_call_before_it_runs() {
    let case = Case::new();
    let session = new_id();
    let mut agent = case.start(&["--session-id", &session, "--allowed-tools", "Bash"]);
    let own_row = format!("grep -c own-marker '{}'", case.journal(&session).display());
    case.model.script([bash(&own_row), text("done")]);
    agent.prompt_with("go", json!({"uuid": "p1"}));
    while let Some(frame) = agent.next().filter(|frame| frame["type"] != "result") {
        if frame["message"].is_object() {
            assert_has(&fs::read_to_string(case.journal(&session)).unwrap(), frame["uuid"].as_str().unwrap());
        }
    }
    assert_eq!(Told::in_frame(agent.all("user")[0]).unwrap().ok(), "1");
    let rows = rows(&case, &session);
    assert_eq!(rows[0], json!({"type": "helmline-journal", "version": 1}));
    let messages: Vec<&Value> = rows.iter().filter(|row| row["message"].is_object()).collect();
    assert_fields(messages[1], json!({"type": "user", "uuid": "p1", "sessionId": session, "cwd": case.work}));
    assert!(messages.windows(2).all(|pair| pair[1]["parentUuid"] == pair[0]["uuid"]));
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&case.journal(&session)), mode(&case.home.join(".helmline"))), (0o600, 0o700));
}

#[test]
fn after_kill_9_in_the_second_of_three_calls_nothing_is_lost_or_run_twice() {
    for api in APIS {
        let case = Case::new();
        let session = new_id();
        let mut agent = case.start(&[api, &SHELL, &["--session-id", &session]].concat());
        let commands = ["echo 1 >> ran; expr 40 + 2", "echo 2 >> ran; echo $$ > pid; sleep 300", "echo 3 >> ran"];
        case.model.script([calls(commands.map(bash))]);
        agent.prompt("remember me");
        case.pid("pid");
        agent.kill();
        let request = case.still_works(&mut case.start(&[api, &SHELL, &["--resume", &session]].concat()));
        ["remember me", "\"42\""].iter().for_each(|words| assert_has(&request, words));
        assert_eq!(request.matches("may or may not have run").count(), 2);
        assert_eq!(case.read("ran"), "1\n2\n");
    }
}

#[test]
fn a_torn_end_and_a_damaged_line_lose_nothing_else() {
    let case = Case::new();
    let session = new_id();
    let mut agent = case.start(&["--session-id", &session]);
    ["first", "second", "third"].iter().for_each(|words| drop(case.turn(&mut agent, [text(words)])));
    agent.finish();
    let stored = fs::read_to_string(case.journal(&session)).unwrap().replace("\"second\"", "\0\0");
    fs::write(case.journal(&session), format!("\u{feff}{}{{\"type\":\"user\",\"uu", stored.replace('\n', "\r\n")))
        .unwrap();
    for _ in 0..2 {
        let mut agent = case.start(&["--resume", &session]);
        let request = case.still_works(&mut agent);
        ["first", "third"].iter().for_each(|words| assert_has(&request, words));
        assert_has(&agent.all("informational")[0].to_string(), "1 damaged");
        agent.finish();
    }
    assert_has(&case.model.last().raw, "alive");
}

#[test]
fn a_transcript_of_another_program_resumes_on_its_last_branch() {
    let case = Case::new();
    let session = new_id();
    let row = |role: &str, uuid: &str, parent: Option<&str>| {
        let message = json!({"role": role, "content": [{"type": "text", "text": format!("<{uuid}>")}]});
        json!({"type": role, "uuid": uuid, "parentUuid": parent, "version": "2.1.0", "message": message})
    };
    let rows = [
        row("user", "root", None),
        row("assistant", "abandoned", Some("root")),
        json!({"type": "attachment", "uuid": "between", "parentUuid": "root"}),
        row("assistant", "kept", Some("between")),
        json!({"type": "custom-title", "customTitle": "mine", "uuid": "title"}),
    ];
    case.write(case.journal(&session), rows.map(|row| format!("{row}\n")).concat());
    let request = case.still_works(&mut case.start(&["--resume", &session]));
    assert_eq!(["<root>", "<abandoned>", "<kept>"].map(|words| request.contains(words)), [true, false, true]);
}

#[test]
fn a_session_that_cannot_open_is_an_error_and_never_a_blank_one() {
    let case = Case::new();
    let (taken, newer) = (new_id(), new_id());
    let mut owner = case.start(&["--session-id", &taken]);
    case.still_works(&mut owner);
    case.write(case.journal(&newer), "{\"type\":\"helmline-journal\",\"version\":99}\n");
    for (flags, code) in [
        (["--resume", &new_id()], "session_not_found"),
        (["--resume", "../escape"], "session_not_found"),
        (["--resume", &taken], "session_busy"),
        (["--session-id", &taken], "session_exists"),
        (["--resume", &newer], "store_failed"),
    ] {
        let mut agent = case.start(&flags);
        assert_eq!(agent.control("initialize", json!({}))["error_code"], code);
        let result = agent.result();
        assert_fields(&result, json!({"error_code": code, "num_turns": 0}));
        assert_eq!(agent.wait(), 1);
        assert_has(&agent.stderr(), result["errors"][0].as_str().unwrap());
    }
    owner.kill();
    assert_has(&case.still_works(&mut case.start(&["--resume", &taken])), "alive");
}

#[test]
fn a_failed_append_ends_the_turn_before_its_tool_runs_and_harms_nothing() {
    let case = Case::new();
    let session = new_id();
    let mut command = case.program("bash");
    command.args(["-c", "ulimit -f 16; exec \"$@\"", "-", env!("CARGO_BIN_EXE_helmline")]);
    let mut agent = Agent::spawn(command.args(PROCESS_MODE).args(EDITS).args(["--session-id", &session]));
    case.turn(&mut agent, [text("before")]);
    let result = case.turn(&mut agent, [Step { calls: write("a", "x").calls, ..text(&"large".repeat(4000)) }]);
    assert_fields(&result, json!({"error_code": "store_failed", "result": null, "usage": {"input_tokens": 100}}));
    assert!(!case.exists("a"));
    assert_eq!(agent.all("assistant").len(), 1);
    assert_has(&case.still_works(&mut agent), "before");
    assert_lacks(&json!(rows(&case, &session)).to_string(), "large");
}
