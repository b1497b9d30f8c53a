//! Prompts that join, cut into or leave the queue, and the frames that follow them.

use crate::support::*;

const WAIT: &str = "echo $$ > pid; until [ -e go ]; do sleep 0.01; done";

#[test]
fn a_next_prompt_joins_the_running_turn_after_its_tool_and_shares_the_result() {
    for api in APIS {
        let case = Case::new();
        let mut agent = case.start(&[api, &SHELL].concat());
        case.model.script([bash(WAIT), text("both"), text("own turn")]);
        agent.prompt_with("first", json!({"uuid": "a", "request_id": "1"}));
        case.pid("pid");
        agent.prompt_with("unhurried", json!({"uuid": "c"}));
        agent.prompt_with("steer left", json!({"uuid": "b", "request_id": "2", "priority": "next"}));
        agent.control("set_model", json!({}));
        case.write("go", "");
        agent.finish();
        let expected =
            json!({"result": "both", "user_message_uuids": ["a", "b"], "request_ids": ["1", "2"], "request_id": "1"});
        assert_fields(agent.all("result")[0], expected);
        assert_fields(agent.all("result")[1], json!({"result": "own turn", "user_message_uuids": ["c"]}));
        assert_eq!(["steer left", "unhurried"].map(|words| case.model.seen()[1].raw.contains(words)), [true, false]);
        ["a", "b", "c"].iter().for_each(|uuid| assert_eq!(agent.receipts(uuid), ["queued", "started", "completed"]));
    }
}

#[test]
fn each_steering_prompt_is_named_once_whenever_it_arrives() {
    let case = Case::new();
    case.model.otherwise(|_| text("a few words").dripping());
    let mut agent = case.start(&["--max-turns", "2"]);
    let uuids: Vec<String> = (0..30).map(|number| format!("p{number:02}")).collect();
    for (number, uuid) in uuids.iter().enumerate() {
        agent.prompt_with(uuid.as_str(), json!({"uuid": uuid, "priority": "next"}));
        (0..number % 4).for_each(|_| drop(agent.control("set_model", json!({}))));
        if number % 5 == 4 {
            agent.until(|frame| frame["command_uuid"] == *uuid && frame["state"] == "started");
        }
    }
    agent.finish();
    let named: Vec<Value> = agent
        .all("result")
        .iter()
        .flat_map(|result| result["user_message_uuids"].as_array().unwrap().clone())
        .collect();
    assert_eq!(named, uuids);
    assert_has(&case.model.last().raw, "p29");
}

#[test]
fn a_now_prompt_cuts_in_ahead_of_the_queue() {
    let case = Case::new();
    let mut agent = case.start(&[PARTIAL]);
    case.model.script([text("half said").stalled(), text("urgent answer"), text("later answer")]);
    agent.prompt("first");
    agent.first_delta();
    agent.prompt("unhurried");
    agent.prompt_with("urgent", json!({"priority": "now"}));
    let cut = json!({"subtype": "success", "is_error": false, "terminal_reason": "aborted_streaming", "error_code": null, "result": "half "});
    assert_fields(&agent.result(), cut);
    agent.finish();
    assert_eq!(["urgent", "unhurried"].map(|words| case.model.seen()[1].raw.contains(words)), [true, false]);
    assert_eq!(agent.all("result").len(), 3);
}

#[test]
fn a_waiting_prompt_can_be_withdrawn_and_sent_again() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    case.model.script([Step::silent(), text("fine")]);
    agent.prompt_with("running", json!({"uuid": "a"}));
    agent.prompt_with("regretted", json!({"uuid": "b", "priority": "later"}));
    case.model.wait_for_request(1);
    for (uuid, cancelled) in [("b", true), ("b", false), ("a", false)] {
        assert_eq!(
            agent.control("cancel_async_message", json!({"message_uuid": uuid}))["response"]["cancelled"],
            cancelled
        );
    }
    agent.prompt_with("reworded", json!({"uuid": "b"}));
    agent.interrupt();
    agent.finish();
    assert_eq!(agent.receipts("b"), ["queued", "cancelled", "queued", "started", "completed"]);
    assert_lacks(&case.model.last().raw, "regretted");
}

#[test]
fn a_prompt_can_be_recorded_without_a_model_call_and_sent_back() {
    let case = Case::new();
    let mut agent = case.start(&["--replay-user-messages"]);
    agent.prompt_with("for later", json!({"uuid": "a", "shouldQuery": false}));
    assert_fields(&agent.result(), json!({"subtype": "success", "num_turns": 0, "terminal_reason": null}));
    assert_fields(agent.all("user")[0], json!({"uuid": "a", "isReplay": true, "message": {"content": "for later"}}));
    assert_eq!(case.model.count(), 0);
    assert_has(&case.still_works(&mut agent), "for later");
}

#[test]
fn state_frames_wrap_a_run_and_mark_an_open_question() {
    for (flag, variable, hidden) in
        [("--include-session-state", "UNUSED", Value::Null), ("-p", "CLAUDE_CODE_SDK_READS_SESSION_STATE", true.into())]
    {
        let case = Case::new();
        let mut agent = Agent::spawn(case.command(&PROCESS_MODE).args(ASK).arg(flag).env(variable, "1"));
        case.model.script([write("a", "x"), text("one"), text("two")]);
        agent.prompt("first");
        agent.prompt("second");
        let question = agent.expect("control_request");
        agent.answer(&question, json!({"behavior": "allow"}));
        agent.until(|frame| frame["state"] == "idle");
        let states = agent.all("session_state_changed");
        assert_eq!(
            states.iter().map(|frame| frame["state"].clone()).collect::<Vec<_>>(),
            ["running", "requires_action", "running", "idle"]
        );
        assert_eq!((&states[0]["sdk_host_only"], agent.all("result").len()), (&hidden, 2));
    }
}
