//! Compaction, `/clear` and the context's size.

use crate::support::*;

const WINDOW_BYTES: usize = 40_000;

fn is_summary_request(body: &Value) -> bool {
    body.to_string().contains("handover notes")
}

/// A model with a small window. Its summaries keep each word that starts with `fact`.
fn small_window(body: &Value) -> Step {
    let request = body.to_string();
    if request.len() > WINDOW_BYTES {
        return status(400, "prompt is too long: 9 tokens > 8 maximum");
    }
    let facts: std::collections::BTreeSet<&str> =
        request.split(|c: char| !c.is_alphanumeric()).filter(|word| word.starts_with("fact")).collect();
    text(&if is_summary_request(body) {
        format!("Notes: {}", Vec::from_iter(facts).join(" "))
    } else {
        "answered".into()
    })
}

/// Each turn reads a file of 5 kB and states a fact.
fn fill(case: &Case, agent: &mut Agent, turns: usize) {
    case.write("big", "a line of filler text\n".repeat(200));
    (0..turns).for_each(|turn| drop(case.turn(agent, [read("big"), text(&format!("fact{turn}"))])));
}

#[test]
fn a_history_three_times_the_window_shrinks_answers_and_survives_resume() {
    for api in APIS {
        let case = Case::new();
        let mut agent = case.start(api);
        fill(&case, &mut agent, 24);
        agent.finish();
        assert!(case.model.last().raw.len() > 3 * WINDOW_BYTES);
        case.model.otherwise(small_window);
        let mut agent = case.start(&[api, &["-c"]].concat());
        agent.prompt("my exact question");
        let result = agent.result();
        assert_fields(&result, json!({"result": "answered", "num_turns": 1}));
        assert_eq!(agent.all("compact_boundary")[0]["compact_metadata"]["trigger"], "auto");
        assert_eq!(agent.kinds()[..5], ["init", "status", "status", "compact_boundary", "user"]);
        assert!(result["usage"]["input_tokens"].as_u64().unwrap() > 200);
        let request = case.model.last().raw;
        (0..24).for_each(|turn| assert_has(&request, &format!("fact{turn}")));
        assert_eq!(request.matches("my exact question").count(), 1);
        agent.finish();

        let mut agent = case.start(&[api, &["-c"]].concat());
        assert_eq!(case.turn(&mut agent, [])["result"], "answered");
        assert!(agent.all("compact_boundary").is_empty());
        assert_has(&case.model.last().raw, "fact0");
        let stored = agent.control("get_session_messages", json!({"limit": 500}))["response"]["messages"].to_string();
        assert!(stored.len() > 3 * WINDOW_BYTES);
    }
}

#[test]
fn every_style_of_overflow_error_leads_to_compaction_and_a_retry() {
    let styles = [
        (
            400,
            json!({"type": "error", "error": {"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8 maximum"}}),
        ),
        (413, json!({"type": "error", "error": {"type": "request_too_large", "message": "Too large"}})),
        (400, json!({"error": {"message": "Too long.", "code": "context_length_exceeded"}})),
        (400, json!({"object": "error", "message": "This model's Maximum Context Length is 8 tokens."})),
        (
            400,
            json!({"error": {"code": 400, "message": "request (9 tokens) exceeds the available context size (8 tokens)"}}),
        ),
    ];
    for style in styles {
        let case = Case::new();
        let mut agent = case.start(&CHAT);
        fill(&case, &mut agent, 2);
        case.model.otherwise(small_window);
        assert_eq!(case.turn(&mut agent, [Step { error: Some(style), ..Step::default() }])["result"], "answered");
        assert_eq!(agent.all("compact_boundary").len(), 1);
    }
}

#[test]
fn what_can_never_fit_is_a_typed_error_that_spoils_nothing() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    fill(&case, &mut agent, 1);
    case.model.otherwise(small_window);
    agent.prompt("huge ".repeat(100_000));
    assert_eq!((agent.result()["error_code"].take(), case.model.count()), ("context_overflow".into(), 3));
    assert_eq!(case.turn(&mut agent, [])["result"], "answered");
    assert_has(&case.model.last().raw, "fact0");

    case.model.otherwise(|_| status(400, "prompt is too long"));
    fill(&case, &mut agent, 3);
    let before = case.model.count();
    assert_eq!(case.turn(&mut agent, [])["error_code"], "context_overflow");
    assert!(case.model.count() - before < 12);
}

#[test]
fn a_result_larger_than_the_window_is_cut_and_keeps_its_call() {
    let case = Case::new();
    case.write("huge", format!("first line\n{}last line\n", "a line of filler text here and more\n".repeat(1900)));
    case.model.script([read("huge")]);
    case.model.otherwise(small_window);
    let mut agent = case.start(&[]);
    agent.prompt("my exact question");
    assert_eq!(agent.result()["result"], "answered");
    ["my exact question", "tool_use", "first line", "bytes left out", "last line"]
        .iter()
        .for_each(|words| assert_has(&case.model.last().raw, words));
}

#[test]
fn it_compacts_before_the_window_fills_by_the_providers_count() {
    let case = Case::new();
    let mut agent = case.start(&["-m", "claude-haiku-4-5"]);
    fill(&case, &mut agent, 1);
    let thinking = Some("deep thought".into());
    let counted = |tokens: u64| Step { usage: Some([1000, 10, tokens, 0]), thinking: thinking.clone(), ..read("big") };
    case.model.script([counted(100_000), counted(165_000)]);
    case.model.otherwise(small_window);
    assert_eq!(case.turn(&mut agent, [])["result"], "answered");
    let boundary = agent.all("compact_boundary");
    assert!(boundary.len() == 1 && boundary[0]["compact_metadata"]["pre_tokens"].as_u64() > Some(165_000));
    assert_lacks(&case.model.last().raw, "deep thought");
}

#[test]
fn a_reply_that_fills_the_window_goes_on_after_compaction() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    fill(&case, &mut agent, 2);
    case.model.otherwise(small_window);
    assert_eq!(
        case.turn(&mut agent, [text("half ").stopping("model_context_window_exceeded")])["result"],
        "half answered"
    );
}

#[test]
fn slash_compact_follows_its_focus_and_a_failed_one_changes_nothing() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    agent.prompt("/compact");
    assert_eq!(agent.result()["error_code"], "invalid_prompt");
    fill(&case, &mut agent, 1);
    for failure in [status(400, "no"), Step::default(), text("A frag").stopping("max_tokens"), Step::silent()] {
        let (stalls, requests) = (failure.fault != Default::default(), case.model.count());
        case.model.script([failure]);
        agent.prompt("/compact");
        if stalls {
            case.model.wait_for_request(requests + 1);
            agent.interrupt();
        }
        assert_eq!(agent.result()["is_error"], true);
    }
    assert_has(&case.still_works(&mut agent), "filler");
    case.model.script([text("short notes")]);
    agent.prompt("/compact keep the file names");
    assert_fields(&agent.result(), json!({"subtype": "success", "num_turns": 0, "usage": {"input_tokens": 100}}));
    assert_has(&case.model.last().raw, "keep the file names");
    assert_eq!(agent.all("compact_boundary")[0]["compact_metadata"]["trigger"], "manual");
    let request = case.still_works(&mut agent);
    assert_eq!(["short notes", "Workspace:", "filler"].map(|words| request.contains(words)), [true, true, false]);
}

#[test]
fn slash_clear_starts_a_new_session_and_leaves_the_old_one_stored() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    let old = case.turn(&mut agent, [text("walrus")])["session_id"].take();
    agent.prompt("/clear");
    let reset = agent.next().unwrap();
    assert_fields(&reset, json!({"type": "conversation_reset", "session_id": old}));
    assert_fields(
        &agent.result(),
        json!({"session_id": reset["new_conversation_id"], "total_cost_usd": 0.0, "num_turns": 0}),
    );
    assert_eq!(agent.control("list_sessions", json!({}))["response"]["sessions"].as_array().unwrap().len(), 2);
    assert_lacks(&case.still_works(&mut agent), "walrus");
    assert_has(&case.still_works(&mut case.start(&["-r", old.as_str().unwrap()])), "walrus");
    case.model.script([text("plain")]);
    agent.prompt_with("/clear", json!({"client_composed": true}));
    assert_eq!(agent.result()["result"], "plain");
}

#[test]
fn context_usage_is_known_before_and_during_a_turn() {
    let case = Case::new();
    let mut agent = case.start(&["--context-window", "100000"]);
    let fresh = agent.control("get_context_usage", json!({}))["response"].take();
    assert_fields(&fresh, json!({"maxTokens": 100_000, "autoCompactThreshold": 80_000, "model": MODEL}));
    assert!((1000..3000).contains(&fresh["totalTokens"].as_u64().unwrap()));
    case.model.script([Step { usage: Some([49_000, 1000, 0, 0]), ..read("a") }, Step::silent()]);
    agent.prompt("go");
    case.model.wait_for_request(2);
    assert_eq!(agent.control("get_context_usage", json!({}))["response"]["percentage"].as_f64().unwrap().round(), 50.0);
}

#[test]
fn a_summary_sees_all_of_a_long_message_and_answers_to_the_budget() {
    let case = Case::new();
    case.model.otherwise(small_window);
    case.model.script([text("read")]);
    let long = format!("{0} fact42 {0}", "filler ".repeat(4000));
    assert_eq!(case.run(&["-p", &long]).code, 0);
    let capped = case.run(&["-c", "--fork-session", "go", "--context-window", "8000", "--max-budget-usd", "0.0001"]);
    assert_eq!((capped.code, case.model.count()), (8, 2));
    let mut agent = case.start(&["-c", "--context-window", "16000"]);
    agent.prompt("/compact");
    agent.result();
    assert_has(&agent.all("user")[0].to_string(), "fact42");
}

#[test]
fn a_summary_takes_at_most_64_requests_and_keeps_both_ends() {
    let case = Case::new();
    case.model.otherwise(|_| text("notes"));
    let mut agent = case.start(&["--context-window=4000"]);
    for number in 0..300 {
        agent.prompt_with(format!("prompt {number}. {}", "x".repeat(6000)), json!({"shouldQuery": false}));
        agent.result();
    }
    agent.prompt("/compact");
    assert_eq!((&agent.result()["is_error"], case.model.count()), (&json!(false), 64));
    assert_has(&json!(agent.all("informational")).to_string(), "its middle is left out");
    assert_has(&case.model.seen()[0].raw, "prompt 0.");
    assert_has(&case.model.last().raw, "prompt 299.");
}
