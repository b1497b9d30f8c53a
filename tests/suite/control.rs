//! The control protocol.

use crate::support::*;

#[test]
fn initialize_describes_the_session_and_starts_nothing() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    let reply = agent.control("initialize", json!({"hooks": null, "agents": {}, "somethingNew": 1}));
    assert_fields(&reply, json!({"subtype": "success", "response": {"protocol_version": 1, "model": MODEL}}));
    assert_eq!(reply["response"]["pid"], agent.pid());
    let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", agent.pid())).unwrap_or_default();
    assert_eq!((case.model.count(), children.as_str(), case.home.read_dir().unwrap().count()), (0, "", 0));
    assert_eq!(agent.control("initialize", json!({}))["subtype"], "success");
    case.still_works(&mut agent);
    assert_has(&case.still_works(&mut agent), "alive");
    agent.finish();
}

#[test]
fn initialize_sets_the_workspace_the_model_and_options() {
    let case = Case::new();
    let other = case.write("other/a.txt", "from the other folder");
    let mut agent = case.start(&["--disallowed-tools", "Bash"]);
    let options = json!({"disallowed_tools": ["Glob"], "max_output_tokens": 77, "no_such_option": 1});
    let fields = json!({"cwd": other.parent(), "model": "haiku", "options": options, "systemPrompt": ["Be", "brief."]});
    assert_eq!(agent.control("initialize", fields)["response"]["ignored_options"], json!(["no_such_option"]));
    let [told] = case.tools(&mut agent, [read("a.txt")]);
    assert_has(told.ok(), "from the other folder");
    assert_eq!(
        agent.all("init")[0]["tools"],
        json!(["Read", "Edit", "Write", "Grep", "NotebookEdit", "WebFetch", "TodoWrite", "Task"])
    );
    let request = case.model.last().body;
    assert_fields(&request, json!({"model": "claude-haiku-5-5", "max_tokens": 77}));
    assert_eq!(request["system"][0]["text"], "Be\n\nbrief.");
    assert_eq!(agent.control("initialize", json!({"model": "opus"}))["error_code"], "invalid_option");
    assert_eq!(case.turn(&mut agent, [])["error_code"], "invalid_option");
}

#[test]
fn a_prompt_behind_a_failed_initialize_does_not_run_with_other_options() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    let guard = json!({"PreToolUse": [{"matcher": "(", "hookCallbackIds": ["guard"]}]});
    for (fields, cause) in [
        (json!({"cwd": "relative"}), "absolute"),
        (json!({"cwd": case.work.join("missing")}), "missing"),
        (json!({"options": {"max_turns": "many"}}), "many"),
        (json!({"hooks": guard}), "matcher"),
        (json!({"options": {"disallowedTools": ["Bash"]}}), "snake_case"),
    ] {
        assert_has(agent.control("initialize", fields)["error"].as_str().unwrap(), cause);
        agent.prompt("go");
        assert_has(&agent.result()["errors"].to_string(), cause);
    }
    assert_eq!(case.model.count(), 0);
    assert_eq!(agent.control("initialize", json!({}))["subtype"], "success");
    case.still_works(&mut agent);
}

#[test]
fn set_model_keeps_its_place_among_the_prompts() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    case.model.script([text("a b").dripping(), text("c"), text("d"), text("e")]);
    agent.prompt("one");
    agent.prompt("two");
    assert_eq!(agent.control("set_model", json!({"model": "opus"}))["response"], json!({"model": "claude-opus-5-6"}));
    agent.prompt("three");
    assert_eq!(agent.control("set_model", json!({"model": null}))["response"]["model"], MODEL);
    agent.prompt("four");
    agent.finish();
    let models: Vec<Value> = case.model.seen().iter().map(|seen| seen.body["model"].clone()).collect();
    assert_eq!(models, [MODEL, MODEL, "claude-opus-5-6", MODEL]);
}

#[test]
fn a_bad_request_gets_an_error_reply_and_the_session_goes_on() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    let unknown = agent.control("make_coffee", json!({}));
    assert_fields(&unknown, json!({"subtype": "error", "error_code": "unsupported_request"}));
    assert_has(unknown["error"].as_str().unwrap(), "make_coffee");
    assert_has(agent.control("set_permission_mode", json!({"mode": "yolo"}))["error"].as_str().unwrap(), "yolo");
    agent.send(json!({"type": "keep_alive"}));
    agent.send(json!({"type": "control_cancel_request", "request_id": "unknown"}));
    agent.send(json!({"type": "control_response", "response": {"subtype": "success", "request_id": "unknown"}}));
    case.still_works(&mut agent);
    assert_eq!(agent.kinds(), ["control_response", "control_response", "init", "assistant", "result"]);
}

#[test]
fn new_variables_reach_later_commands_and_provider_calls() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    case.still_works(&mut agent);
    let variables = json!({"ANTHROPIC_API_KEY": "sk-rotated-0123456789", "COLOR": "teal", "LANG": null});
    agent.send(json!({"type": "update_environment_variables", "request_id": "e", "variables": variables}));
    let applied = agent.expect("control_response")["response"]["response"]["applied"].take();
    assert_eq!(applied, json!(["ANTHROPIC_API_KEY", "COLOR", "LANG"]));
    let [told] = case.tools(&mut agent, [bash("echo $COLOR,$LANG,$ANTHROPIC_API_KEY")]);
    assert_eq!(told.ok(), "teal,,");
    assert_eq!(case.model.last().headers["x-api-key"], "sk-rotated-0123456789");
    agent.send(json!({"type": "update_environment_variables", "variables": {"A=B": "c"}}));
    assert_eq!(agent.expect("error")["error"]["code"], "invalid_option");
}

#[test]
fn ending_settles_every_prompt_in_order_and_then_replies() {
    for subtype in ["end_session", "close"] {
        let case = Case::new();
        let mut agent = case.start(&[PARTIAL]);
        case.model.script([text("a b").stalled()]);
        ["running", "queued"].iter().for_each(|id| agent.prompt_with("go", json!({"request_id": id})));
        agent.first_delta();
        assert_eq!(agent.control(subtype, json!({}))["subtype"], "success");
        let settled: Vec<_> = agent.all("result").iter().map(|r| json!([r["request_id"], r["error_code"]])).collect();
        assert_eq!(settled, [json!(["running", "session_ended"]), json!(["queued", "session_ended"])]);
        assert_eq!((agent.next(), agent.wait()), (None, 0));
    }
}

#[test]
fn at_end_of_input_the_exit_code_is_that_of_the_last_failure() {
    for (under_sdk, expected) in [(false, 3), (true, 0)] {
        let case = Case::new();
        let mut command = case.command(&PROCESS_MODE);
        let mut agent = Agent::spawn(command.envs(under_sdk.then_some(("CLAUDE_CODE_ENTRYPOINT", "sdk-py"))));
        case.model.script([status(401, "bad key"), text("fine")]);
        agent.prompt("one");
        agent.prompt("two");
        agent.close_stdin();
        assert_eq!((agent.wait(), agent.all("result").len()), (expected, 2));
        assert_eq!(case.home.join(".claude").exists(), under_sdk);
    }
}
