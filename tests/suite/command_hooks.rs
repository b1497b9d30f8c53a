//! Hooks that are commands in settings.

use crate::support::*;

fn settings(hooks: &[(&str, &str, &str)]) -> String {
    let group = |(event, matcher, command): &(&str, &str, &str)| {
        (event.to_string(), json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]))
    };
    json!({"hooks": hooks.iter().map(group).collect::<Value>()}).to_string()
}

#[test]
fn every_event_reaches_its_command_with_its_input() {
    let case = Case::new();
    let events = [
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PermissionRequest",
        "Notification",
        "PostToolUse",
        "PostToolUseFailure",
        "PostToolBatch",
        "SubagentStart",
        "SubagentStop",
        "Stop",
        "PreCompact",
        "PostCompact",
        "SessionEnd",
    ];
    let hooks = settings(&events.map(|event| (event, "", r#"cat >> "$CLAUDE_PROJECT_DIR/log""#)));
    let mut agent = case.start(&[&ASK[..], &["--settings", &hooks]].concat());
    let task = call("Agent", json!({"description": "d", "prompt": "look"}));
    case.model.script([write("a", "x"), read("missing"), task, text("found"), text("done"), text("notes")]);
    agent.prompt("go");
    let question = agent.expect("control_request");
    eventually("the notification", || case.read("log").contains("permission_prompt"));
    agent.answer(&question, json!({"behavior": "allow"}));
    agent.prompt("/compact");
    agent.finish();
    let inputs: Vec<Value> = case.read("log").lines().map(|line| line.parse().unwrap()).collect();
    let of = |event: &str| Vec::from_iter(inputs.iter().filter(|input| input["hook_event_name"] == event));
    events.iter().for_each(|event| assert!(!of(event).is_empty(), "{event} did not fire"));
    assert_eq!((of("UserPromptSubmit").len(), of("Stop").len()), (1, 1));
    assert_fields(of("SubagentStop")[0], json!({"agent_type": "general-purpose", "last_assistant_message": "found"}));
    assert!(std::path::Path::new(of("SubagentStop")[0]["agent_transcript_path"].as_str().unwrap()).is_file());
}

#[test]
fn a_guard_blocks_unless_it_ends_well() {
    let denial = r#"{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"said no"}}"#;
    for (hook, words) in [
        (json!({"command": "echo not here >&2; exit 2"}), "not here"),
        (json!({"command": "exit 1"}), "exit code 1"),
        (json!({"command": "./missing"}), "exit code 127"),
        (json!({"command": "sleep 60", "timeout": 0.1}), "took over"),
        (json!({"command": "echo '{\"broken'"}), "unreadable"),
        (json!({"command": format!("echo '{denial}'")}), "said no"),
        (json!({"command": format!("echo checking; echo '{denial}'")}), "said no"),
        (json!({"type": "prompt", "prompt": "Is it safe?"}), "only a command can run"),
    ] {
        let case = Case::new();
        let hooks = json!({"hooks": {"PreToolUse": [{"matcher": "Write|Edit", "hooks": [hook]}]}}).to_string();
        let mut agent = case.start(&[EDITS[0], EDITS[1], "--settings", &hooks]);
        let [written, listed] = case.tools(&mut agent, [write("a", &"x".repeat(200_000)), bash("ls")]);
        written.failed_with(words);
        assert_eq!(listed.ok(), "");
    }
}

#[test]
fn output_becomes_context_and_frames_and_never_holds_our_key() {
    let case = Case::new();
    let hooks = settings(&[
        ("SessionStart", "startup", r#"printf 'branch \xff is main'; echo "key:$ANTHROPIC_API_KEY.""#),
        (
            "UserPromptSubmit",
            "",
            r#"echo '{"hookSpecificOutput":{"additionalContext":"half \ud83d","sessionTitle":"Named"}}'"#,
        ),
        ("PostToolUse", "Bash", "yes | head -c 3000000; echo too long >&2; exit 2"),
    ]);
    let mut agent = case.start(&["--settings", &hooks, "--include-hook-events", "--debug"]);
    case.tools(&mut agent, [bash("ls")]);
    ["branch \u{fffd} is mainkey:.", "half \u{fffd}", "too long"]
        .iter()
        .for_each(|words| assert_has(&case.model.last().raw, words));
    let ended = agent.all("hook_response");
    assert_eq!(agent.all("hook_started").len(), 3);
    assert_fields(
        ended[2],
        json!({"hook_name": "PostToolUse:Bash", "exit_code": 2, "outcome": "error", "stderr": "too long"}),
    );
    assert!(ended[2].to_string().len() < 200_000);
    assert_eq!(agent.control("list_sessions", json!({}))["response"]["sessions"][0]["name"], "Named");
}

#[test]
fn a_hook_ends_with_an_interrupt_and_what_it_leaves_ends_with_the_session() {
    let case = Case::new();
    let hooks = settings(&[
        ("SessionStart", "", "setsid sleep 300 & echo $! > left"),
        ("PreToolUse", "", "echo $$ > guard; sleep 300"),
    ]);
    let mut agent = case.start(&["--settings", &hooks, "--include-hook-events"]);
    case.model.script([bash("ls")]);
    agent.prompt("go");
    let [left, guard] = ["left", "guard"].map(|name| case.pid(name));
    agent.interrupt();
    agent.result();
    assert_eq!(agent.all("hook_response")[1]["outcome"], "cancelled");
    eventually("the guard's end", || !is_alive(guard));
    assert!(is_alive(left));
    agent.kill();
    eventually("the end of what was left", || !is_alive(left));
}

#[test]
fn a_repositorys_hooks_need_trust_and_run_from_its_root() {
    let case = Case::new();
    case.write(".git/HEAD", "");
    case.write("sub/a", "");
    case.write(
        ".claude/settings.json",
        format!("\u{feff}{}\r\n\r\n", settings(&[("sessionstart", "", "touch marker")])),
    );
    let mut agent = case.start(&["-C", "sub"]);
    case.still_works(&mut agent);
    assert_has(&agent.all("informational")[0].to_string(), "skipped: hooks");
    case.still_works(&mut case.start(&["--trust", "--settings", r#"{"disableAllHooks":true}"#]));
    assert!(!case.exists("marker"));
    case.still_works(&mut case.start(&["-C", "sub", "--trust"]));
    assert!(case.exists("marker"));
}

#[test]
fn nothing_waits_for_an_async_hook() {
    let case = Case::new();
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"command": "echo $$ > pid; sleep 300", "async": true}]}]}});
    let mut agent = case.start(&["--settings", &hooks.to_string()]);
    case.still_works(&mut agent);
    let pid = case.pid("pid");
    agent.finish();
    eventually("the hook's end", || !is_alive(pid));
}

#[test]
fn a_condition_picks_the_calls() {
    let case = Case::new();
    let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [{"command": "exit 2", "if": "Bash(rm *)"}]}]}}).to_string();
    let told = case.tools(
        &mut case.start(&[SHELL[0], SHELL[1], "--settings", &hooks]),
        [bash("touch a"), read("a"), bash("ls && rm a")],
    );
    assert_eq!(told.map(|told| told.is_error), [false, false, true]);
}

#[test]
fn a_guard_is_heard_among_its_log_lines_and_its_matcher_may_look_ahead() {
    let case = Case::new();
    let guard = r#"printf 'checking\n{\n  "decision": "block",\n  "reason": "no"\n}\ndone\n'"#;
    let hooks = settings(&[("PreToolUse", "^(?!Read)", guard), ("SessionEnd", "clear", "touch ended")]);
    case.write(".claude/settings.json", r#"{"hooks": {"Stop": "not a list"}}"#);
    let mut agent = case.start(&[EDITS[0], EDITS[1], "--settings", &hooks]);
    let [written, read] = case.tools(&mut agent, [write("a", "x"), read(".claude/settings.json")]);
    written.failed_with("a hook decided so: no");
    read.ok();
    agent.prompt("/clear");
    agent.result();
    assert!(case.exists("ended"));
}

#[test]
fn a_one_shot_run_whose_prompt_is_rejected_fails() {
    let hooks = settings(&[("UserPromptSubmit", "", "echo nope >&2; exit 2")]);
    let run = Case::new().run(&["-p", "go", "--settings", &hooks]);
    assert_eq!(run.code, 4);
    assert_has(&run.stderr, "nope");
}
