//! Promise 6: closed by default.

use std::os::unix::fs::symlink;

use crate::support::*;

#[test]
fn each_mode_allows_what_it_says() {
    for (flags, expected) in [
        (&[][..], [true, false, false, false]),
        (&["--permission-mode", "dont_ask"], [true, false, false, false]),
        (&["--permission-mode", "auto-accept"], [true, true, false, false]),
        (&["--allowed-tools", "bash,edit_file,Read"], [true, true, true, false]),
        (&["--plan", "--allowed-tools", "Bash,Write"], [true, false, false, false]),
        (&["--dangerously-skip-permissions"], [true; 4]),
        (&["--permission-mode=accept-all", "--disallowedTools=Edit,Read"], [false, false, true, false]),
    ] {
        let case = Case::new();
        case.write("in", "x");
        case.write("../out", "x");
        let mut agent = case.start(flags);
        let told = case.tools(
            &mut agent,
            [read("in"), write("written", "x"), bash("sh -c : ; perl -e 'open F, q(>ran)'"), read("../out")],
        );
        assert_eq!(told.map(|told| !told.is_error), expected, "{flags:?}");
        assert_eq!([case.exists("written"), case.exists("ran")], expected[1..3]);
        let denials = expected.iter().filter(|allowed| !**allowed).count();
        assert_eq!(agent.all("permission_denied").len(), denials);
        assert_eq!(agent.all("result")[0]["permission_denials"].as_array().unwrap().len(), denials);
    }
}

#[test]
fn the_tool_set_follows_tools_and_deny_rules() {
    for (flags, expected) in [
        (&["--tools", "read,Grep"][..], json!(["Read", "Grep"])),
        (&["--tools="], json!([])),
        (
            &["--tools", "default", "--disallowed-tools", "Bash", "Write"],
            json!(["Read", "Edit", "Glob", "Grep", "NotebookEdit", "WebFetch", "TodoWrite", "Task"]),
        ),
    ] {
        let case = Case::new();
        let mut agent = case.start(&[flags, &["--dangerously-skip-permissions"]].concat());
        let [told] = case.tools(&mut agent, [bash("touch ran")]);
        assert!(told.is_error && !case.exists("ran"));
        assert_eq!(agent.all("init")[0]["tools"], expected);
    }
    let case = Case::new();
    let mut agent = case.start(&["--disallowed-tools=Bsh"]);
    case.still_works(&mut agent);
    assert_has(&agent.all("informational")[0].to_string(), "Bsh");
}

#[test]
fn links_are_judged_by_where_they_lead() {
    let case = Case::new();
    let secret = case.write("../outside/secret", "x");
    case.write("inside", "x");
    for (target, link) in [
        ("../outside/secret", "file"),
        ("../outside", "folder"),
        ("../outside/new", "dangling"),
        ("inside", "near"),
        ("loop", "loop"),
    ] {
        symlink(target, case.work.join(link)).unwrap();
    }
    let mut agent = case.start(&EDITS);
    let steps = [
        read("file"),
        edit("file", "x", "y"),
        write("folder/a", "x"),
        write("dangling", "x"),
        write("missing/../folder/../b", "x"),
    ];
    for told in case.tools(&mut agent, steps) {
        told.failed_with(case.root.to_str().unwrap());
        told.failed_with("outside the workspace");
    }
    assert_eq!(secret.parent().unwrap().read_dir().unwrap().count(), 1);
    let [_, near, endless] = case.tools(&mut agent, [read("near"), edit("near", "x", "y"), read("loop")]);
    assert_eq!((near.ok(), case.read("inside").as_str()), ("Edited inside at line 1.", "y"));
    endless.failed_with("symbolic links");
}

#[test]
fn files_that_control_what_runs_always_need_approval() {
    let case = Case::new();
    let mut agent = case.start(&["--permission-mode", "acceptEdits", "--allowed-tools", "Write"]);
    let names = [".git/hooks/pre-commit", ".claude/settings.json", "sub/.claude/settings.local.json", ".mcp.json"];
    case.tools(&mut agent, names.map(|name| write(name, "x")))
        .iter()
        .for_each(|told| told.failed_with("what programs run"));
    assert_eq!(case.work.read_dir().unwrap().count(), 0);
}

#[test]
fn the_host_is_asked_and_may_change_the_input() {
    let case = Case::new();
    let mut agent = case.start(&ASK);
    case.model.script([write("a", "model's"), write("../b", "x"), text("done")]);
    agent.prompt("go");
    let question = agent.expect("control_request");
    let input = json!({"file_path": case.work.join("a"), "content": "model's"});
    assert_fields(&question["request"], json!({"subtype": "can_use_tool", "tool_name": "Write", "input": input}));
    assert_eq!(question["request"]["tool_use_id"], agent.all("assistant")[0]["message"]["content"][0]["id"]);
    agent.answer(&question, json!({"behavior": "allow", "updatedInput": {"file_path": "a", "content": "host's"}}));
    let question = agent.expect("control_request");
    assert_eq!(question["request"]["blocked_path"], json!(case.root.join("b")));
    agent.answer(&question, json!({"behavior": "allow", "toolUseID": "ignored"}));
    assert_eq!(agent.result()["permission_denials"], json!([]));
    assert_eq!([case.read("a"), case.read("../b")], ["host's", "x"]);
}

#[test]
fn all_but_a_clear_yes_denies() {
    type Reply = fn(&mut Agent, &Value);
    let replies: [(Reply, &str); 7] = [
        (|agent, question| agent.answer(question, json!({"behavior": "deny", "message": "Not today."})), "Not today."),
        (|agent, question| agent.answer(question, json!({"behavior": "maybe"})), "unreadable"),
        (|agent, question| agent.answer(question, Value::Null), "unreadable"),
        (
            |agent, question| {
                respond(agent, json!({"subtype": "error", "request_id": question["request_id"], "error": "threw"}))
            },
            "threw",
        ),
        (|agent, question| respond(agent, json!({"request_id": question["request_id"]})), "failed to answer"),
        (
            |agent, question| {
                agent.send(json!({"type": "control_cancel_request", "request_id": question["request_id"]}))
            },
            "cancelled",
        ),
        (|agent, _| agent.close_stdin(), "no longer answer"),
    ];
    fn respond(agent: &mut Agent, response: Value) {
        agent.send(json!({"type": "control_response", "response": response}));
    }
    let case = Case::new();
    let mut agent = case.start(&ASK);
    for (reply, words) in replies {
        case.model.script([write("a", "x"), text("went on")]);
        agent.prompt("go");
        let question = agent.expect("control_request");
        reply(&mut agent, &question);
        Told::in_frame(&agent.expect("user")).unwrap().failed_with(words);
        assert_eq!(agent.result()["permission_denials"][0]["tool_name"], "Write");
    }
    assert!(!case.exists("a"));
}

#[test]
fn a_denial_can_end_the_turn() {
    let case = Case::new();
    let mut agent = case.start(&ASK);
    case.model.script([calls([write("a", "x"), write("b", "x")])]);
    agent.prompt("go");
    let question = agent.expect("control_request");
    agent.answer(&question, json!({"behavior": "deny", "message": "Stop.", "interrupt": true}));
    assert_eq!(agent.result()["terminal_reason"], "aborted_tools");
    assert_has(&case.still_works(&mut agent), "Stop.");
}

#[test]
fn an_approval_does_not_follow_a_link_that_moved_meanwhile() {
    let case = Case::new();
    let mut agent = case.start(&ASK);
    case.model.script([write("a", "x"), text("done")]);
    agent.prompt("go");
    let question = agent.expect("control_request");
    symlink("../elsewhere", case.work.join("a")).unwrap();
    agent.answer(&question, json!({"behavior": "allow", "updatedInput": question["request"]["input"]}));
    agent.result();
    assert!(!case.exists("../elsewhere"));
}

#[test]
fn a_new_mode_applies_to_the_running_turn() {
    let case = Case::new();
    let mut agent = case.start(&ASK);
    assert_eq!(agent.control("set_permission_mode", json!({"mode": "bypassPermissions"}))["subtype"], "error");
    case.model.script([write("a", "x"), write("b", "x"), text("done")]);
    agent.prompt("go");
    let question = agent.expect("control_request");
    let reply = agent.control("set_permission_mode", json!({"mode": "accept_edits"}));
    assert_eq!(reply["response"], json!({"mode": "acceptEdits"}));
    assert_fields(&agent.next().unwrap(), json!({"subtype": "status", "permissionMode": "acceptEdits"}));
    agent.answer(&question, json!({"behavior": "allow"}));
    agent.result();
    assert!(case.exists("b"));
    for (mode, note) in [("plan", "Plan mode is on"), ("default", "Plan mode is off")] {
        agent.control("set_permission_mode", json!({"mode": mode}));
        assert_has(&case.still_works(&mut agent), note);
    }
}
