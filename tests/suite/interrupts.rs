//! Promise 2: control never waits for work.

use rustix::process::Signal;

use crate::support::*;

#[track_caller]
fn assert_interrupts(agent: &mut Agent, reason: &str) -> Value {
    assert_eq!(agent.interrupt()["subtype"], "success");
    let result = agent.result();
    let expected = json!({"subtype": "error_during_execution", "error_code": "interrupted", "terminal_reason": reason});
    assert_fields(&result, expected);
    result
}

#[test]
fn interrupt_stops_a_stream_and_keeps_its_text() {
    for (api, step) in APIS.into_iter().flat_map(|api| [Step::dripping, Step::stalled].map(|fault| (api, fault))) {
        let case = Case::new();
        let mut agent = case.start(&[api, &[PARTIAL]].concat());
        case.model.script([step(text(&"word ".repeat(10_000)))]);
        agent.prompt("go");
        agent.first_delta();
        assert_eq!(assert_interrupts(&mut agent, "aborted_streaming")["usage_incomplete"], true);
        case.model.wait_until_requests_are_dropped();
        assert_eq!(agent.all("stream_event").last().unwrap()["event"]["type"], "message_stop");
        assert_eq!(agent.all("assistant")[0]["aborted"], true);
        assert_eq!(agent.all("user")[0]["message"]["content"][0]["text"], "[Request interrupted by user]");
        assert_has(&case.still_works(&mut agent), "word ");
        agent.finish();
        assert_eq!(agent.all("result").len(), 2);
    }
}

#[test]
fn interrupt_stops_a_request_that_has_no_answer() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    case.model.script([Step::silent()]);
    agent.prompt("go");
    case.model.wait_for_request(1);
    assert_interrupts(&mut agent, "aborted_streaming");
    case.model.wait_until_requests_are_dropped();
    case.still_works(&mut agent);
}

#[test]
fn interrupt_stops_a_retry_wait() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    case.model.script([Step { headers: vec![("retry-after", "110".into())], ..status(429, "later") }]);
    agent.prompt("go");
    assert_eq!(agent.expect("api_retry")["retry_delay_ms"], 110_000);
    assert_interrupts(&mut agent, "aborted_streaming");
    case.still_works(&mut agent);
}

#[test]
fn interrupt_withdraws_a_pending_approval() {
    let case = Case::new();
    let mut agent = case.start(&ASK);
    case.model.script([write("a", "x")]);
    agent.prompt("go");
    let question = agent.expect("control_request");
    assert_interrupts(&mut agent, "aborted_tools");
    assert_eq!(agent.all("control_cancel_request")[0]["request_id"], question["request_id"]);
    agent.answer(&question, json!({"behavior": "allow"}));
    case.still_works(&mut agent);
    assert!(!case.exists("a"));
}

#[test]
fn interrupt_during_the_second_of_three_calls_answers_each_once() {
    for api in APIS {
        let case = Case::new();
        let mut agent = case.start(&[api, &SHELL].concat());
        case.model.script([calls(["echo 1 >> ran", "echo $$ > pid; sleep 300", "echo 3 >> ran"].map(bash))]);
        agent.prompt("go");
        case.pid("pid");
        assert_interrupts(&mut agent, "aborted_tools");
        let told: Vec<Told> = agent.frames.iter().filter_map(Told::in_frame).collect();
        told[0].ok();
        told[1].failed_with("killed");
        told[2].failed_with("Not run");
        assert_has(&case.still_works(&mut agent), "[Request interrupted by user for tool use]");
        assert_eq!(case.read("ran"), "1\n");
    }
}

#[test]
fn interrupt_leaves_queued_prompts_unless_asked() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    assert_eq!(agent.interrupt()["response"]["still_queued"], json!([]));
    case.model.script([Step::silent(), Step::silent()]);
    ["a", "b", "c"].iter().for_each(|uuid| agent.prompt_with("go", json!({"uuid": uuid})));
    case.model.wait_for_request(1);
    assert_eq!(agent.interrupt()["response"]["still_queued"], json!(["b", "c"]));
    case.model.wait_for_request(2);
    assert_eq!(agent.control("interrupt", json!({"cancel_queued": true}))["response"]["cancelled"], json!(["c"]));
    agent.finish();
    assert_eq!(agent.all("result").iter().map(|r| r["user_message_uuid"].clone()).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(agent.receipts("c"), ["queued", "cancelled"]);
    assert_eq!(case.model.count(), 2);
}

/// Starts a reply that is far larger than the pipe and the backlog, and reads none of it.
fn agent_with_full_stdout(case: &Case, flags: &[&str]) -> Agent {
    let mut agent = case.start(&[flags, &[PARTIAL]].concat());
    case.model.script([Step { text: vec!["x".repeat(10_000); 4000], ..Step::default() }]);
    agent.prompt("go");
    agent.first_delta();
    agent
}

#[test]
fn interrupt_acts_while_stdout_is_full() {
    let case = Case::new();
    let session = new_id();
    let mut agent = agent_with_full_stdout(&case, &["--session-id", &session]);
    agent.request("interrupt", json!({}));
    let journal = || std::fs::read_to_string(case.journal(&session)).unwrap();
    eventually("the interrupt to be recorded", || journal().contains("[Request interrupted by user]"));
    case.model.wait_until_requests_are_dropped();
    assert_eq!(agent.result()["error_code"], "interrupted");
}

#[test]
fn a_signal_ends_the_process_while_stdout_is_full() {
    let case = Case::new();
    let mut agent = agent_with_full_stdout(&case, &[]);
    agent.signal(Signal::TERM);
    assert_eq!(agent.wait_unread(), 130);
}

#[test]
fn a_signal_settles_every_prompt() {
    for signal in [Signal::TERM, Signal::INT] {
        let case = Case::new();
        let mut agent = case.start(&[]);
        case.model.script([Step::silent()]);
        agent.prompt("running");
        agent.prompt("queued");
        agent.control("set_model", json!({}));
        agent.signal(signal);
        assert_eq!(agent.wait(), 130);
        assert_eq!(agent.all("result").iter().map(|r| r["error_code"].clone()).collect::<Vec<_>>(), ["terminated"; 2]);
    }
}

#[test]
fn an_interrupt_for_one_prompt_leaves_another_running() {
    let case = Case::new();
    case.model.script([bash("until [ -e go ]; do sleep 0.01; done"), text("whole"), Step::silent()]);
    let mut agent = case.start(&SHELL);
    agent.prompt("first");
    case.model.wait_for_request(1);
    agent.control("interrupt", json!({"message_uuid": new_id()}));
    case.write("go", "");
    assert_eq!(agent.result()["result"], "whole");
    let uuid = new_id();
    agent.prompt_with("second", json!({"uuid": uuid}));
    case.model.wait_for_request(3);
    agent.control("interrupt", json!({"message_uuid": uuid}));
    assert_eq!(agent.result()["error_code"], "interrupted");
}
