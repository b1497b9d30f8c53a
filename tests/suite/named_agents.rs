//! `call`, `list`, `status` and `cleanup`.

use std::{fs, process::Child};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// The exit code, and the one line on stdout.
#[track_caller]
fn parsed(run: &Run) -> (i32, Value) {
    assert_eq!((run.stdout.lines().count(), run.stderr.as_str()), (1, ""), "{}", run.stdout);
    (run.code, serde_json::from_str(&run.stdout).unwrap())
}

#[track_caller]
fn ok(case: &Case, words: &[&str]) -> Value {
    let (code, reply) = parsed(&case.run(words));
    assert_eq!((code, &reply["success"]), (0, &json!(true)), "{reply}");
    reply
}

#[track_caller]
fn fails(case: &Case, words: &[&str], exit_code: i32, error_code: &str) -> Value {
    let (code, reply) = parsed(&case.run(words));
    assert_fields(&reply, json!({"success": false, "error_code": error_code}));
    assert_eq!(code, exit_code, "{reply}");
    reply
}

fn finished(child: Child) -> (i32, Value) {
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

fn listed(case: &Case) -> Vec<String> {
    let sessions = ok(case, &["list"])["sessions"].take();
    let mut names: Vec<String> =
        sessions.as_array().unwrap().iter().map(|session| session["name"].as_str().unwrap().into()).collect();
    names.sort();
    names
}

fn obliging() -> Case {
    let case = Case::new();
    case.model.otherwise(|_| text("noted"));
    case
}

#[test]
fn an_agent_is_made_on_first_use_and_remembers() {
    let case = obliging();
    let first = ok(&case, &["call", "Alice", "the word is heron"]);
    let response = json!({"content": [{"type": "text", "text": "noted"}], "stop_reason": "end_turn"});
    assert_fields(&first, json!({"name": "Alice", "response": response}));
    ok(&case, &["call", "bob", "the word is otter"]);
    assert_lacks(&case.model.last().raw, "heron");

    let second = parsed(&run(&mut case.command(&["call", "alice", "-"]), b"\xEF\xBB\xBFwhich word?")).1;
    assert_eq!(second["session_id"], first["session_id"]);
    ["heron", "\"which word?"].iter().for_each(|words| assert_has(&case.model.last().raw, words));

    let status = ok(&case, &["status", "alice"]);
    assert_fields(&status, json!({"name": "Alice", "session_id": first["session_id"], "message_count": 2}));
    let [created, used] =
        ["created_at", "last_used"].map(|time| status[time].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert!(created <= used && status["idle_seconds"].is_u64(), "{status}");
    assert_eq!(listed(&case), ["Alice", "bob"]);
    assert_eq!(case.run(&["-p", "and now?", "--resume", "alice"]).code, 0);
    assert_has(&case.model.last().raw, "heron");
}

#[test]
fn a_stored_agent_keeps_its_id_in_every_version() {
    let reply = ok(&obliging(), &["call", "alice", "hello", "-C", "/", "--bare"]);
    assert_eq!(reply["session_id"], "ca11ed00-1d68-8eea-a66e-daf839edc877");
}

#[test]
fn any_name_is_safe_as_a_name() {
    let (case, id, long) = (obliging(), new_id(), "é".repeat(128));
    let mut names =
        ["../../escape", "/etc/x", "..", "a/b", "a-b", "--all", "*", "\"custom-title\" $(x) 🦀", &id, &long];
    for name in names {
        assert_eq!(ok(&case, &["call", "--", name, "hello"])["name"], name);
    }
    names.sort();
    assert_eq!(listed(&case), names);
    let files = ignore::WalkBuilder::new(&case.root).standard_filters(false).build().flatten();
    let files: Vec<_> = files.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect();
    assert!(files.iter().all(|file| file.parent() == case.journal("any").parent()), "{files:?}");
    ok(&case, &["call", "--fork", &long, "hello"]);
    for name in ["--all", "*"] {
        assert_eq!(ok(&case, &["cleanup", "--", name])["removed"], json!([name]));
    }
    for name in [" ", "two\nlines", &"x".repeat(257)] {
        assert_has(fails(&case, &["call", name, "hello"], 2, "invalid_option")["error"].as_str().unwrap(), "one line");
    }
}

#[test]
fn a_fork_goes_on_from_its_original_and_leaves_it_as_it_was() {
    let case = obliging();
    fails(&case, &["call", "alice", "hello", "--fork"], 1, "session_not_found");
    let original = ok(&case, &["call", "alice", "heron"]);
    let named = ok(&case, &["call", "alice", "otter", "--fork-name", "twin"]);
    assert_has(&case.model.last().raw, "heron");
    assert!(named["name"] == "twin" && named["session_id"] != original["session_id"], "{named}");
    let unnamed = ok(&case, &["call", "alice", "otter", "--fork"])["name"].as_str().unwrap().to_owned();
    assert!(unnamed.starts_with("alice-fork-"), "{unnamed}");
    fails(&case, &["call", "alice", "again", "--fork", "--fork-name", "twin"], 1, "session_exists");

    ok(&case, &["call", "alice", "go on"]);
    assert_lacks(&case.model.last().raw, "otter");
    ok(&case, &["call", &unnamed, "go on"]);
    assert_has(&case.model.last().raw, "otter");
    assert_eq!(ok(&case, &["status", "twin"])["message_count"], 2);
}

#[test]
fn verbosity_chooses_the_blocks() {
    let case = Case::new();
    case.write("note.txt", "heron");
    for (level, kinds) in [
        ("quiet", &["text"][..]),
        ("normal", &["text", "tool_use", "text"]),
        ("verbose", &["thinking", "text", "tool_use", "tool_result", "text"]),
    ] {
        let looks = Step { thinking: Some("hm".into()), text: vec!["Looking.".into()], ..read("note.txt") };
        case.model.script([looks, text("found")]);
        let content = ok(&case, &["call", level, "look", "--verbosity", level])["response"]["content"].take();
        let content = content.as_array().unwrap();
        assert_eq!(content.iter().map(|block| block["type"].as_str().unwrap()).collect::<Vec<_>>(), kinds);
        assert_eq!(content.last().unwrap()["text"], "found");
    }
}

#[test]
fn session_flags_apply_and_each_workspace_has_its_own_agents() {
    let case = Case::new();
    case.model.script([write("a.txt", "a"), text("denied"), write("a.txt", "a"), text("written")]);
    let denied = ok(&case, &["call", "alice", "write"])["response"].take();
    assert_eq!(denied["permission_denials"][0]["tool_name"], "Write");
    assert_has(&denied["warnings"].to_string(), "acceptEdits");

    fs::create_dir(case.work.join("other")).unwrap();
    ok(&case, &["call", "bob", "write", "-C", "other", "-m", "claude-haiku-4-5", "--dangerously-skip-permissions"]);
    assert_eq!(case.model.last().body["model"], "claude-haiku-4-5");
    assert!(case.exists("other/a.txt") && !case.exists("a.txt"));
    assert_eq!(listed(&case), ["alice"]);
    ok(&case, &["status", "bob", "-C", "other"]);
    for flags in [&["--continue"][..], &["--name", "x"], &["--no-session-persistence"], &ASK, &[PARTIAL]] {
        fails(&case, &[&["call", "alice", "hello"], flags].concat(), 2, "invalid_option");
    }
    let misplaced = case.run(&["-C", "other", "list"]);
    assert_eq!((misplaced.code, case.model.count()), (2, 4));
}

#[test]
fn a_slash_command_is_only_text() {
    let case = obliging();
    ok(&case, &["call", "alice", "heron"]);
    ok(&case, &["call", "alice", "/clear"]);
    ["heron", "/clear"].iter().for_each(|words| assert_has(&case.model.last().raw, words));
}

#[test]
fn a_subagent_in_the_background_is_waited_for() {
    let (case, task) = (Case::new(), json!({"description": "look", "prompt": "look", "run_in_background": true}));
    case.model.script([call("Agent", task), text("the finding"), text("done")]);
    assert_lacks(&ok(&case, &["call", "alice", "delegate"]).to_string(), "the finding");
    assert_has(&case.model.last().raw, "the finding");
}

#[test]
fn a_failure_is_json_too() {
    let case = Case::new();
    fails(&case, &["status", "nobody"], 1, "session_not_found");
    fails(&case, &["cleanup", "nobody"], 1, "session_not_found");
    fails(&case, &["list", "-C", "missing"], 1, "invalid_option");
    fails(&case, &["call", "alice", " "], 2, "invalid_prompt");
    assert!(listed(&case).is_empty());
    case.model.script([status(429, "slow down")]);
    let limited = fails(&case, &["call", "alice", "hello", "--max-retries", "0"], 5, "rate_limit");
    assert_fields(&limited, json!({"retryable": true, "name": "alice", "response": {"content": []}}));

    let mut keyless = case.command(&["status", "alice"]);
    keyless.env_clear().env("HOME", &case.home);
    assert_eq!(parsed(&run(&mut keyless, b"")).0, 0);
}

#[test]
fn of_first_calls_at_once_one_makes_the_agent_and_the_rest_can_retry() {
    let case = Case::new();
    case.model.script([text("half an answer").stalled()]);
    let mut calls: Vec<Child> = (0..6).map(|_| case.command(&["call", "alice", "hello"]).spawn().unwrap()).collect();
    eventually("all but one to end", || calls.iter_mut().filter_map(|call| call.try_wait().unwrap()).count() == 5);
    let winner = calls.iter_mut().position(|call| call.try_wait().unwrap().is_none()).unwrap();
    let winner = calls.remove(winner);
    for (code, reply) in calls.into_iter().map(finished) {
        assert_fields(&reply, json!({"success": false, "error_code": "session_busy", "retryable": true}));
        assert_eq!(code, 1);
    }
    case.model.wait_for_request(1);
    fails(&case, &["cleanup", "alice"], 1, "session_busy");

    kill_process(Pid::from_child(&winner), Signal::TERM).unwrap();
    let (code, reply) = finished(winner);
    assert_fields(&reply, json!({"name": "alice", "error_code": "terminated"}));
    assert_eq!(code, 130);
    case.model.script([text("whole")]);
    ok(&case, &["call", "alice", "again"]);
    assert_eq!(listed(&case), ["alice"]);
}

#[test]
fn cleanup_all_removes_agents_and_their_forks_and_nothing_else() {
    let case = obliging();
    ok(&case, &["call", "alice", "hello"]);
    ok(&case, &["call", "alice", "hello", "--fork-name", "twin"]);
    let lookalike = "ca11ed00-0000-4000-8000-000000000000";
    for flags in [&["--name", "mine"][..], &["--session-id", lookalike], &["--resume", "alice", "--fork-session"]] {
        assert_eq!(case.run(&[&["-p", "heron"], flags].concat()).code, 0);
    }
    ok(&case, &["call", "mine", "which word?"]);
    assert_has(&case.model.last().raw, "heron");
    assert_eq!(listed(&case), ["alice", "mine", "twin"]);

    let mut holder = case.start(&["--resume", "twin"]);
    case.still_works(&mut holder);
    assert_eq!(fails(&case, &["cleanup", "--all"], 1, "session_busy")["removed"], json!(["alice"]));
    holder.finish();
    assert_eq!(ok(&case, &["cleanup", "--all"])["removed"], json!(["twin"]));
    assert_eq!(fs::read_dir(case.journal(lookalike).parent().unwrap()).unwrap().count(), 3);
    assert_eq!(ok(&case, &["cleanup", "mine"])["removed"], json!(["mine"]));

    ok(&case, &["call", "alice", "anew"]);
    assert_lacks(&case.model.last().raw, "hello");
}

#[test]
fn an_agent_keeps_its_name_when_a_hook_gives_its_session_a_title() {
    let case = obliging();
    let output = json!({"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "sessionTitle": "Titled"}});
    let hook = json!({"type": "command", "command": format!("echo '{output}'")});
    let settings = json!({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}).to_string();
    ok(&case, &["call", "Alice", "heron", "--settings", &settings]);
    assert_eq!(listed(&case), ["Alice"]);
    ok(&case, &["call", "Titled", "hello"]);
    assert_lacks(&case.model.last().raw, "heron");
    assert_eq!(ok(&case, &["cleanup", "alice"])["removed"], json!(["Alice"]));
}

#[test]
fn an_agent_of_a_later_helmline_does_not_spoil_the_list() {
    let case = obliging();
    ok(&case, &["call", "alice", "hello"]);
    let journal = case.journal(ok(&case, &["call", "bob", "hello"])["session_id"].as_str().unwrap());
    fs::write(&journal, fs::read_to_string(&journal).unwrap().replacen("\"version\":1", "\"version\":99", 1)).unwrap();
    assert_eq!(listed(&case), ["alice", "bob"]);
    assert_eq!(ok(&case, &["status", "bob"]).get("message_count"), None);
    assert_has(&fails(&case, &["call", "bob", "hello"], 1, "store_failed").to_string(), "upgrade it");
}
