//! Thinking and effort: what each model is asked, and what each provider gets back.

use crate::{providers::chat_stream, support::*};

fn thoughtful(step: Step) -> Step {
    Step { thinking: Some("deep thought".into()), ..step }
}

/// The `name` field of the assistant messages in the last request.
fn echoed(case: &Case, name: &str) -> Vec<Value> {
    let messages = case.model.last().body["messages"].as_array().unwrap().clone();
    messages.iter().filter(|message| message["role"] == "assistant").map(|message| message[name].clone()).collect()
}

#[test]
fn each_family_is_asked_in_its_own_words() {
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    let budget = |tokens: u64| json!({"thinking": {"type": "enabled", "budget_tokens": tokens}, "output_config": null});
    let rows = [
        ("-m sonnet --effort xhigh", json!({"thinking": adaptive, "output_config": {"effort": "xhigh"}}), ""),
        ("-m opus --no-thinking-enabled", json!({"thinking": adaptive, "output_config": {"effort": "low"}}), "off"),
        ("-m opus --max-thinking-tokens 2000", json!({"thinking": adaptive}), "no thinking budget"),
        ("-m claude-sonnet-5-5 --thinking disabled", json!({"thinking": {"type": "between_tools"}}), ""),
        ("-m haiku --no-thinking-enabled --effort max", json!({"output_config": {"effort": "high"}}), "nearest"),
        ("-m claude-haiku-4-5-20251001 --effort low", budget(16_000), "no effort"),
        ("--max-thinking-tokens 9000 --max-output-tokens 5000", budget(4999), ""),
        ("--max-thinking-tokens 0", json!({"thinking": {"type": "disabled"}}), ""),
        ("-m gpt-6-luna --effort max", json!({"reasoning": {"effort": "max", "summary": "auto"}}), ""),
        ("-m gpt-6-luna --no-thinking-enabled", json!({"reasoning": {"effort": "none"}}), ""),
        ("-m gpt-6-luna --api chat", json!({"reasoning_effort": "none"}), ""),
        ("-m gpt-4.1", json!({"reasoning": null, "store": false}), ""),
        ("-m deepseek-flash --no-thinking-enabled", json!({"thinking": {"type": "disabled"}}), ""),
        ("-m qwen4-max --max-thinking-tokens 2000", json!({"enable_thinking": true, "thinking_budget": 2000}), ""),
        ("-m gemini-3.8-flash --effort medium", json!({"reasoning_effort": "medium"}), ""),
        ("-m anthropic/claude-x", json!({"reasoning": {"enabled": true}, "cache_control": {"type": "ephemeral"}}), ""),
        (
            "-m a/b --effort high --max-thinking-tokens 4000",
            json!({"reasoning": {"max_tokens": 4000, "effort": null}}),
            "no effort",
        ),
        ("-m qwen-plus --thinking-enabled", json!({"enable_thinking": true}), ""),
        ("-m gpt-6-luna --api chat --thinking-enabled", json!({"reasoning_effort": "none"}), "cannot think"),
        ("-m anthropic:sonnet", json!({"model": "claude-sonnet-5-6", "max_tokens": 64_000}), ""),
        ("-m MiniMax-M3", json!({"reasoning_split": true}), ""),
        ("-m local:any", json!({"model": "any", "reasoning_effort": null, "chat_template_kwargs": null}), ""),
    ];
    let case = Case::new();
    for (flags, expected, warning) in rows {
        let mut agent = case.start(&flags.split(' ').collect::<Vec<_>>());
        case.still_works(&mut agent);
        assert_fields(&case.model.last().body, expected);
        let warnings = agent.all("informational");
        assert_eq!(warnings.len(), usize::from(!warning.is_empty()), "{flags}: {warnings:?}");
        assert_has(&json!(warnings).to_string(), warning);
    }
}

#[test]
fn the_host_can_change_the_thinking_budget() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    for (tokens, kind) in [(json!(2048), "enabled"), (json!(0), "disabled"), (Value::Null, "adaptive")] {
        agent.control("set_max_thinking_tokens", json!({"max_thinking_tokens": tokens}));
        case.turn(&mut agent, [thoughtful(text("fine"))]);
        assert_eq!(case.model.last().body["thinking"]["type"], kind);
    }
}

#[test]
fn signed_reasoning_goes_back_after_resume_and_never_to_another_provider() {
    for (api, signed, other) in
        [(APIS[0], "signature", "openai:gpt-6-luna"), (APIS[2], "encrypted_content", "anthropic:claude-x")]
    {
        let (case, session) = (Case::new(), new_id());
        let mut agent = case.start(&[api, &["--session-id", &session]].concat());
        case.turn(&mut agent, [thoughtful(read("a")), thoughtful(text("kept text"))]);
        agent.finish();
        let mut agent = case.start(&[api, &["--resume", &session]].concat());
        assert_eq!(case.still_works(&mut agent).matches(&format!("\"{signed}\":")).count(), 2);
        agent.control("set_model", json!({"model": other}));
        let request = case.still_works(&mut agent);
        assert_has(&request, "kept text");
        assert_lacks(&request, "deep thought");
    }
}

#[test]
fn deepseek_gets_its_reasoning_back_and_no_other_provider_does() {
    let (case, session) = (Case::new(), new_id());
    let mut agent = case.start(&["-m", "deepseek-flash", "--session-id", &session]);
    case.turn(&mut agent, [thoughtful(read("a")), text("done")]);
    agent.finish();
    let mut agent = case.start(&["-m", "deepseek-flash", "--resume", &session]);
    case.still_works(&mut agent);
    assert_eq!(echoed(&case, "reasoning_content"), ["deep thought", " "]);
    agent.control("set_model", json!({"model": "qwen4-max"}));
    assert_lacks(&case.still_works(&mut agent), "reasoning_content");
    agent.control("set_model", json!({"model": "deepseek-v4-pro"}));
    case.still_works(&mut agent);
    assert_eq!(echoed(&case, "reasoning_content"), [" "; 4]);
}

#[test]
fn gemini_gets_each_calls_signature_back() {
    let (case, session) = (Case::new(), new_id());
    let signature = json!({"google": {"thought_signature": "opaque"}});
    let piece = |id: &str, extra: &Value| json!({"tool_calls": [{"id": id, "extra_content": extra, "function": {"name": "Read", "arguments": "{\"file_path\":\"a\"}"}}]});
    let mut agent = case.start(&["-m", "gemini-3.8-flash", "--session-id", &session]);
    case.turn(&mut agent, [chat_stream(&[piece("a", &signature), piece("b", &Value::Null)], Some("stop")), text("ok")]);
    agent.finish();
    let mut agent = case.start(&["-m", "gemini-3.8-flash", "--resume", &session]);
    case.still_works(&mut agent);
    assert_fields(&echoed(&case, "tool_calls")[0][0], json!({"extra_content": signature}));
    assert_eq!(echoed(&case, "tool_calls")[0][1].get("extra_content"), None);
    agent.control("set_model", json!({"model": "gemini-4-carbon"}));
    assert_has(&case.still_works(&mut agent), "skip_thought_signature_validator");
}

#[test]
fn openrouter_gets_its_reasoning_details_back_whole() {
    let case = Case::new();
    let piece = |text: &str, signature: &str| json!({"reasoning": text, "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]});
    let mut agent = case.start(&["-m", "anthropic/claude-x"]);
    let pieces = [piece("so ", ""), piece("deep", ""), piece("", "signed"), json!({"content": "fine"})];
    case.turn(&mut agent, [chat_stream(&pieces, Some("stop"))]);
    case.still_works(&mut agent);
    let whole = json!([{"type": "reasoning.text", "index": 0, "text": "so deep", "signature": "signed"}]);
    assert_eq!(echoed(&case, "reasoning_details"), [whole]);
}
