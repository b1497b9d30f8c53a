//! Hooks as callbacks of the host's.

use crate::support::*;

fn hooked(case: &Case, flags: &[&str], events: &[&str]) -> Agent {
    let hooks: Value =
        events.iter().map(|event| (*event, json!([{"hookCallbackIds": [event], "timeout": 1}]))).collect();
    let mut agent = case.start(flags);
    assert_eq!(agent.control("initialize", json!({"hooks": hooks}))["response"]["hook_on_failure_supported"], true);
    agent
}

fn specific(fields: Value) -> Option<Result<Value, &'static str>> {
    Some(Ok(json!({"hookSpecificOutput": fields})))
}

#[test]
fn events_come_in_order_with_their_input_and_context_reaches_the_model() {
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
        "Stop",
        "PreCompact",
        "PostCompact",
        "SessionEnd",
        "TeammateIdle",
    ];
    let (mut agent, mut inputs) = (hooked(&case, &ASK, &events), Vec::new());
    case.model.script([calls([write("a", "x"), read("missing")]), text("done"), text("the notes")]);
    for prompt in ["go", "/compact"] {
        agent.prompt(prompt);
        agent.serve(|request| {
            inputs.extend(request.get("callback_id").map(|_| request["input"].clone()));
            Some(Ok(json!({"behavior": "allow", "hookSpecificOutput": {"additionalContext": format!("from {}", request["callback_id"])}})))
        });
    }
    assert_has(&agent.all("informational")[0].to_string(), "never fires");
    let fired: Vec<&str> = inputs.iter().map(|input| input["hook_event_name"].as_str().unwrap()).collect();
    assert_eq!(fired, [&events[..6], &["PreToolUse"], &events[6..11], &["SessionStart"]].concat());
    assert_fields(
        &inputs[0],
        json!({"source": "startup", "cwd": case.work, "transcript_path": case.journal(inputs[0]["session_id"].as_str().unwrap())}),
    );
    assert_fields(
        &inputs[5],
        json!({"tool_name": "Write", "tool_input": {"content": "x"}, "tool_response": {"type": "create"}}),
    );
    assert_fields(&inputs[9], json!({"stop_hook_active": false, "last_assistant_message": "done"}));
    assert_fields(&inputs[11], json!({"trigger": "manual", "compact_summary": "the notes"}));
    ["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolBatch"]
        .iter()
        .for_each(|event| assert_has(&case.model.seen()[1].raw, event));
    agent.request("end_session", json!({}));
    let last = agent.expect("control_request");
    assert_eq!(last["request"]["callback_id"], "SessionEnd");
    agent.answer(&last, json!({}));
    assert_eq!((agent.wait(), agent.all("control_cancel_request").len()), (0, 0));
}

#[test]
fn a_guard_that_denies_fails_stalls_or_babbles_blocks_the_call() {
    let case = Case::new();
    let mut agent = hooked(&case, &["--dangerously-skip-permissions"], &["PreToolUse"]);
    for (answer, words) in [
        (
            specific(json!({"permissionDecision": "deny", "permissionDecisionReason": "not on Fridays"})),
            "not on Fridays",
        ),
        (Some(Ok(json!({"decision": "block", "reason": "old style"}))), "old style"),
        (Some(Ok(json!({"permissionDecision": "deny"}))), "inside hookSpecificOutput"),
        (Some(Err("it threw")), "it threw"),
        (specific(json!({"permissionDecision": "perhaps"})), "unreadable"),
        (None, "took over"),
    ] {
        case.model.script([write("a", "x"), text("done")]);
        agent.prompt("go");
        assert_eq!(agent.serve(|_| answer.clone())["permission_denials"][0]["tool_name"], "Write");
        agent.told().last().unwrap().failed_with(words);
    }
    assert!(!case.exists("a"));
}

#[test]
fn a_guard_can_allow_change_or_question_a_call_but_not_beat_a_deny_rule() {
    let case = Case::new();
    let mut agent = hooked(&case, &["--disallowed-tools", "Edit(secret)"], &["PreToolUse"]);
    case.model.script([write("a", "model's"), write("b", "x"), read("a"), text("done")]);
    agent.prompt("go");
    let mut answers = [
        json!({"permissionDecision": "allow", "updatedInput": {"file_path": "a", "content": "hook's"}}),
        json!({"permissionDecision": "allow", "updatedInput": {"file_path": "secret", "content": "x"}}),
        json!({"permissionDecision": "ask"}),
    ]
    .into_iter();
    agent.serve(|_| specific(answers.next().unwrap()));
    assert_eq!((case.read("a").as_str(), case.exists("secret")), ("hook's", false));
    agent.told()[2].failed_with("nobody can be asked");
}

#[test]
fn matchers_choose_the_tools_and_a_hook_can_answer_for_the_host_or_replace_output() {
    let case = Case::new();
    let hooks = json!({
        "PostToolUse": [{"matcher": "Read|Grep", "hookCallbackIds": ["mask"]}, {"matcher": "^Edi.$", "hookCallbackIds": ["never"]}],
        "PermissionRequest": [{"matcher": "*", "hookCallbackIds": ["approve"]}],
    });
    let mut agent = case.start(&[]);
    agent.control("initialize", json!({"hooks": hooks}));
    case.model.script([write("a", "x"), read("a"), text("done")]);
    agent.prompt("go");
    agent.serve(|request| match request["callback_id"].as_str().unwrap() {
        "approve" => specific(json!({"decision": {"behavior": "allow"}})),
        "mask" => specific(json!({"updatedToolOutput": "masked"})),
        other => panic!("{other}"),
    });
    assert_eq!(agent.told().iter().map(Told::ok).collect::<Vec<_>>(), ["Created a.", "masked"]);
}

#[test]
fn a_hook_can_reject_a_prompt_end_a_turn_put_a_call_off_or_refuse_the_stop() {
    let case = Case::new();
    let mut agent = hooked(&case, &EDITS, &["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]);
    let mut turn = |steps: Vec<Step>, event: &str, answer: Value| {
        case.model.script(steps);
        agent.prompt(format!("for {event}"));
        let is_due = |request: &Value| request["callback_id"] == event && request["input"]["stop_hook_active"] != true;
        agent.serve(|request| Some(Ok(if is_due(request) { answer.clone() } else { Value::Null })))
    };
    let block = json!({"decision": "block", "reason": "run the tests"});
    assert_fields(&turn(vec![], "UserPromptSubmit", block.clone()), json!({"subtype": "success", "num_turns": 0}));
    let stopped = turn(vec![calls([write("a", "x"), write("b", "x")])], "PostToolUse", json!({"continue": false}));
    assert_fields(&stopped, json!({"subtype": "success", "terminal_reason": "hook_stopped"}));
    let deferred =
        turn(vec![write("c", "x")], "PreToolUse", json!({"hookSpecificOutput": {"permissionDecision": "defer"}}));
    assert_fields(&deferred, json!({"terminal_reason": "tool_deferred", "deferred_tool_use": {"name": "Write"}}));
    assert_eq!(turn(vec![text("early"), text("late")], "Stop", block)["result"], "late");
    assert_has(&case.model.last().raw, "run the tests");
    assert_lacks(&case.model.last().raw, "for UserPromptSubmit");
    assert_eq!(["a", "b", "c"].map(|name| case.exists(name)), [true, false, false]);
}

#[test]
fn interrupt_withdraws_a_hook_that_is_running() {
    let case = Case::new();
    let mut agent = case.start(&EDITS);
    agent.control("initialize", json!({"hooks": {"PreToolUse": [{"hookCallbackIds": ["slow"]}]}}));
    case.model.script([write("a", "x")]);
    agent.prompt("go");
    let question = agent.expect("control_request");
    agent.interrupt();
    assert_eq!(agent.result()["error_code"], "interrupted");
    assert_eq!(
        (&agent.all("control_cancel_request")[0]["request_id"], case.exists("a")),
        (&question["request_id"], false)
    );
}
