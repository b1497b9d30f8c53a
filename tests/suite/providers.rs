//! Model APIs: failures, retries, odd streams, keys and cost.

use crate::support::*;

pub fn chat_stream(deltas: &[Value], finish: Option<&str>) -> Step {
    let chunks = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    let chunks = chunks.chain([json!({"choices": [{"delta": {}, "finish_reason": finish}]})]);
    Step::raw(chunks.map(|chunk| format!(": comment\n\ndata: {chunk}\n\n")).collect::<String>() + "data: [DONE]\n\n")
}

fn events(events: &[Value]) -> Step {
    Step::raw(events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
}

#[test]
fn a_failure_is_never_a_success() {
    let failures = [
        (401, "bad key", 1, "authentication_failed", 3),
        (403, "not yours", 1, "forbidden", 4),
        (400, "no such field", 1, "invalid_request", 1),
        (400, "prompt is too long: 9 > 8", 1, "context_overflow", 1),
        (404, "model: nope", 1, "model_not_found", 1),
        (429, "insufficient_quota", 1, "billing_error", 1),
        (429, "slow down", 3, "rate_limit", 5),
        (500, "oops", 3, "server_error", 7),
        (529, "busy", 3, "overloaded", 7),
    ];
    for (api, (code, message, attempts, error_code, exit)) in
        APIS.into_iter().flat_map(|api| failures.map(|f| (api, f)))
    {
        let case = Case::new();
        case.model.script(vec![status(code, message); attempts]);
        let run = case.run(&[api, &["-p", "go", "--max-retries", "2", "--output-format", "json"]].concat());
        let expected = json!({"subtype": "error_during_execution", "is_error": true, "terminal_reason": "api_error",
            "api_error_status": code, "error_code": error_code, "usage_incomplete": false});
        assert_fields(&check_frame(&run.stdout), expected);
        assert_has(&run.stderr, message);
        assert_eq!((run.code, case.model.count()), (exit, attempts));
    }
}

#[test]
fn an_api_error_is_shown_to_the_host_and_not_to_the_model() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    case.turn(&mut agent, [status(401, &format!("the key {KEY} is wrong"))]);
    assert_fields(
        agent.all("assistant")[0],
        json!({"error": "authentication_failed", "message": {"model": "<synthetic>"}}),
    );
    assert_lacks(&json!(agent.frames).to_string(), KEY);
    assert_lacks(&case.still_works(&mut agent), "is wrong");
}

#[test]
fn a_stalled_or_cut_stream_is_retried_without_doubled_text() {
    for (api, fault) in APIS.into_iter().flat_map(|api| [Step::stalled, Step::cut].map(|fault| (api, fault))) {
        let case = Case::new();
        let mut agent = case.start(&[api, &["--idle-timeout", "1", "--max-retries", "1"]].concat());
        let result = case.turn(&mut agent, [fault(text("half of it")), text("whole")]);
        assert_fields(&result, json!({"result": "whole", "num_turns": 1, "usage_incomplete": true}));
        assert_eq!(agent.kinds(), ["init", "api_retry", "assistant", "result"]);
        assert_fields(agent.all("api_retry")[0], json!({"attempt": 1, "max_retries": 1, "error_status": null}));
        assert_lacks(&case.still_works(&mut agent), "half");
    }
}

#[test]
fn when_retries_run_out_the_failed_attempts_are_still_counted() {
    let case = Case::new();
    let mut agent = case.start(&["--idle-timeout", "1", "--max-retries", "1"]);
    let result = case.turn(&mut agent, [text("a b").stalled(), text("a b").stalled()]);
    assert_fields(
        &result,
        json!({"error_code": "network_error", "usage": {"input_tokens": 200}, "usage_incomplete": true}),
    );
}

#[test]
fn no_call_runs_from_a_stream_that_did_not_end_well() {
    for (api, events) in APIS.into_iter().zip([7, 4, 5]).flat_map(|(api, all)| (1..=all).map(move |count| (api, count)))
    {
        let case = Case::new();
        let mut agent = case.start(&[api, &EDITS, &["--max-retries", "0"]].concat());
        assert_eq!(case.turn(&mut agent, [write("a", "x").cut_after(events)])["error_code"], "network_error");
        assert!(!case.exists("a"));
        case.still_works(&mut agent);
    }
}

#[test]
fn an_error_inside_a_stream_is_classified() {
    let overloaded = r#"{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}"#;
    let text_then_error =
        "data: {\"choices\":[{\"delta\":{\"content\":\"so\"}}]}\n\ndata: {\"error\":{\"code\":429}}\n\n";
    let page = Step { headers: vec![("content-type", "text/html".into())], ..Step::raw("<html>Sign in</html>") };
    for (api, step, code) in [
        (APIS[0], Step::raw(format!("event: error\ndata: {overloaded}\n\n")), "overloaded"),
        (APIS[0], Step::raw("data: {broken\n\n"), "invalid_reply"),
        (APIS[0], page, "invalid_request"),
        (APIS[0], text("I will edit").stopping("tool_use"), "invalid_reply"),
        (APIS[1], text("I will edit").stopping("tool_calls"), "invalid_reply"),
        (
            APIS[1],
            Step { headers: vec![("content-type", "application/json".into())], ..Step::raw("{}") },
            "invalid_request",
        ),
        (APIS[1], Step::raw(text_then_error), "rate_limit"),
        (APIS[1], chat_stream(&[json!({"content": "half"})], Some("error")), "server_error"),
        (APIS[2], events(&[json!({"type": "error", "code": "rate_limit_exceeded", "message": "wait"})]), "rate_limit"),
        (
            APIS[2],
            events(&[json!({"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}})]),
            "context_overflow",
        ),
        (APIS[2], events(&[json!({"type": "response.output_text.delta", "delta": "no end"})]), "network_error"),
        (APIS[1], chat_stream(&[json!({"content": "no finish reason"})], None), "invalid_reply"),
    ] {
        let case = Case::new();
        let mut agent = case.start(&[api, &["--max-retries", "0"]].concat());
        assert_eq!(case.turn(&mut agent, [step])["error_code"], code);
    }
}

#[test]
fn the_provider_can_forbid_a_retry_or_ask_for_too_long_a_wait() {
    for header in [("x-should-retry", "false".to_owned()), ("retry-after", "3600".into())] {
        let case = Case::new();
        let result = case.turn(&mut case.start(&[]), [Step { headers: vec![header], ..status(500, "oops") }]);
        assert_eq!((&result["error_code"], case.model.count()), (&json!("server_error"), 1));
    }
}

#[test]
fn calls_are_put_together_however_a_chat_server_numbers_them() {
    let piece = |index: Value, id: Value, name: Value, arguments: &str| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let whole =
        |index: Value, id: Value, file: &str| piece(index, id, "Read".into(), &json!({"file_path": file}).to_string());
    let null = || Value::Null;
    let streams = [
        vec![whole(0.into(), "x".into(), "a"), whole(0.into(), "y".into(), "b")],
        vec![whole(null(), "x".into(), "a"), whole(null(), "y".into(), "b")],
        vec![whole(null(), null(), "a"), whole(null(), null(), "b")],
        vec![whole(0.into(), "same".into(), "a"), whole(1.into(), "same".into(), "b")],
        vec![
            piece(1.into(), "x".into(), "Read".into(), ""),
            piece(2.into(), null(), null(), "{\"file_path\""),
            piece(1.into(), "".into(), "".into(), "{\"file_path\""),
            piece(2.into(), "y".into(), "Read".into(), ":\"b\"}"),
            piece(1.into(), null(), null(), ":\"a\"}"),
        ],
    ];
    let case = Case::new();
    ["a", "b"].iter().for_each(|name| drop(case.write(name, name)));
    for stream in streams {
        let mut agent = case.start(&CHAT);
        case.turn(&mut agent, [chat_stream(&stream, Some("stop")), text("done")]);
        let told: Vec<String> = agent.frames.iter().filter_map(Told::in_frame).map(|told| told.text).collect();
        assert_eq!(told, ["1\ta\n", "1\tb\n"], "{stream:?}");
    }
}

#[test]
fn costs_are_exact_and_add_up_across_turns_and_resume() {
    for api in APIS {
        let case = Case::new();
        let session = new_id();
        let mut agent = case.start(&[api, &["--session-id", &session]].concat());
        let step = || Step { usage: Some([1_000_000, 100_000, 2_000_000, 400_000]), ..text("fine") };
        let usage = json!({"input_tokens": 1_000_000, "output_tokens": 100_000,
            "cache_read_input_tokens": 2_000_000, "cache_creation_input_tokens": 400_000});
        // 3 for input, 1.5 for output, 0.6 for cache reads and 1.5 for cache writes.
        assert_fields(
            &case.turn(&mut agent, [step()]),
            json!({"usage": usage, "turn_cost_usd": 6.6, "total_cost_usd": 6.6}),
        );
        agent.finish();
        let mut agent = case.start(&[api, &["--resume", &session, "--context-window", "99000000"]].concat());
        let totals = json!({MODEL: {"inputTokens": 2_000_000, "costUSD": 13.2, "contextWindow": 99_000_000}});
        let expected = json!({"usage": usage, "turn_cost_usd": 6.6, "total_cost_usd": 13.2, "modelUsage": totals});
        assert_fields(&case.turn(&mut agent, [step()]), expected);
        agent.control("set_model", json!({"model": "haiku"}));
        let long = Step { usage: Some([200_000, 0, 0, 0]), ..text("fine") };
        assert_eq!(case.turn(&mut agent, [long])["turn_cost_usd"], 0.1);
        agent.control("set_model", json!({"model": "claude-unheard-of"}));
        assert_fields(&case.turn(&mut agent, [step()]), json!({"turn_cost_usd": null, "total_cost_usd": null}));
    }
}

#[test]
fn a_key_goes_only_to_its_own_provider() {
    let case = Case::new();
    case.model.otherwise(|_| text("alive"));
    let sent = |flags: &[&str], then: Option<&str>| {
        let mut agent = case.start(flags);
        agent.control("set_model", json!({"model": then}));
        case.still_works(&mut agent);
        let Seen { path, headers, .. } = case.model.last();
        let key = headers.get("x-api-key").or(headers.get("authorization"));
        (path, key.map(|key| key.to_str().unwrap().to_owned()))
    };
    let (url, chat) = (format!("{}/v1/", case.model.url), "/v1/chat/completions".to_owned());
    assert_eq!(sent(&["--base-url", &url], Some("gpt-6-luna")), ("/v1/messages".into(), Some(KEY.into())));
    assert_eq!(sent(&[], Some("gpt-6-luna")), ("/v1/responses".into(), Some("Bearer sk-openai-0123456789ab".into())));
    assert_eq!(sent(&["--base-url", &url, "-m", "qwen"], Some("opus")), (chat.clone(), None));
    assert_eq!(sent(&["--base-url", &url, "-m", "gpt-oss-20b"], None), (chat.clone(), None));
    let mut agent = case.start(&["--base-url", &url]);
    agent.control("initialize", json!({"model": "gpt-6-luna"}));
    case.still_works(&mut agent);
    assert_eq!(case.model.last().path, "/v1/messages");
    assert_eq!(sent(&["--provider", "local", "--base-url", &url], None), (chat, None));
}

#[test]
fn a_redirect_is_not_followed() {
    let (case, elsewhere) = (Case::new(), Model::start());
    let moved = Step { headers: vec![("location", format!("{}/v1/messages", elsewhere.url))], ..status(307, "moved") };
    assert_eq!(case.turn(&mut case.start(&[]), [moved])["api_error_status"], 307);
    assert_eq!(elsewhere.count(), 0);
}

#[test]
fn a_budget_is_refused_once_the_provider_reports_no_usage() {
    let case = Case::new();
    let piece = json!({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "Glob", "arguments": "{}"}}]});
    let mut agent = case.start(&[&CHAT[..], &["--max-budget-usd", "5"]].concat());
    assert_has(&case.turn(&mut agent, [chat_stream(&[piece], Some("tool_calls"))])["errors"].to_string(), "no usage");
}

#[test]
fn a_responses_stream_may_lack_ids_and_deltas() {
    let item = |event: &str, id: &str, arguments: &str| json!({"type": format!("response.output_item.{event}"), "item": {"type": "function_call", "call_id": id, "name": "Read", "arguments": arguments}});
    let (a, b) = (r#"{"file_path":"a"}"#, r#"{"file_path":"b"}"#);
    let delta = json!({"type": "response.function_call_arguments.delta", "delta": a});
    let end = json!({"type": "response.completed", "response": {}});
    let case = Case::new();
    ["a", "b"].iter().for_each(|name| drop(case.write(name, name)));
    for stream in [
        vec![
            item("added", "x", ""),
            delta,
            item("added", "y", ""),
            item("done", "x", a),
            item("done", "y", b),
            end.clone(),
        ],
        vec![item("done", "x", a), item("done", "y", b), end],
    ] {
        let mut agent = case.start(APIS[2]);
        case.turn(&mut agent, [events(&stream), text("done")]);
        let told: Vec<String> = agent.frames.iter().filter_map(Told::in_frame).map(|told| told.text).collect();
        assert_eq!(told, ["1\ta\n", "1\tb\n"], "{stream:?}");
    }
}

#[test]
fn usage_is_read_as_each_provider_reports_it() {
    let case = Case::new();
    for (model, usage, expected) in [
        (
            "gemini-3.8-flash",
            json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}),
            json!({"usage": {"output_tokens": 105}}),
        ),
        (
            "deepseek-flash",
            json!({"prompt_tokens": 10, "prompt_cache_hit_tokens": 8}),
            json!({"usage": {"input_tokens": 2, "cache_read_input_tokens": 8}}),
        ),
        ("any/model", json!({"prompt_tokens": 10, "cost": 0.25}), json!({"turn_cost_usd": 0.25})),
        ("local:gpt-oss-20b", json!({"prompt_tokens": 10}), json!({"turn_cost_usd": null})),
        ("alibabacloud:deepseek-flash", json!({"prompt_tokens": 10}), json!({"turn_cost_usd": null})),
        ("ollama:deepseek-r1", json!({"prompt_tokens": 10}), json!({"turn_cost_usd": null})),
    ] {
        let chunk = json!({"choices": [{"delta": {"content": "fine"}, "finish_reason": "stop"}], "usage": usage});
        assert_fields(&case.turn(&mut case.start(&["-m", model]), [events(&[chunk])]), expected);
    }
}

#[test]
fn every_row_of_the_catalog_is_found_and_priced_at_all_times() {
    use helmline::{config::ModelFacts, protocol::Usage, provider::catalog};
    let usage = Usage { input_tokens: 1_000_000, ..Usage::default() };
    for row in include_str!("../../src/provider/catalog/models.jsonl").lines() {
        let row: Value = row.parse().unwrap();
        assert!(catalog::find(row["id"].as_str().unwrap()).is_some_and(|model| model.is_priced()), "{row}");
    }
    let prices = json!([{"input": 1, "output": 0}, {"input": 2, "output": 0, "hours_utc": ["22:00", "04:00"], "weekdays": [1]},
        {"input": 3, "output": 0, "from": "2030-01-01"}]);
    let model: ModelFacts = serde_json::from_value(json!({"prices": prices})).unwrap();
    let times = ["2027-01-04T03:59Z", "2027-01-04T04:00Z", "2027-01-05T03:59Z", "2030-01-01T00:00Z"];
    assert_eq!(times.map(|time| model.cost_usd(usage, time.parse().unwrap()).unwrap()), [2.0, 1.0, 1.0, 3.0]);
}

#[test]
fn a_conversation_leaves_the_users_own_server_only_by_choice() {
    let case = Case::new();
    case.model.otherwise(|_| text("fine"));
    for (flags, model) in [
        ("-m ollama:llama3", "llama3"),
        ("-c", "llama3"),
        ("-c -m opus", "claude-opus-5-6"),
        ("-c", "claude-sonnet-5-6"),
    ] {
        let mut command = case.command(&["-p", "go"]);
        assert_eq!(run(command.args(flags.split(' ')).env_remove("HELMLINE_MODEL"), b"").code, 0);
        assert_eq!(case.model.last().body["model"], model);
    }
}
