//! Refused items, the fallback model, and quotas.

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::support::*;

fn pdf(name: &str) -> Value {
    let data = STANDARD.encode(format!("%PDF-1.7 {name}"));
    json!([{"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": data}}])
}

fn pdfs_sent(case: &Case) -> usize {
    case.model.last().raw.matches("JVBERi0x").count()
}

#[test]
fn a_refused_file_is_taken_out_for_good_and_the_others_stay() {
    for api in APIS {
        let (case, session) = (Case::new(), new_id());
        let mut agent = case.start(&[api, &["--session-id", &session]].concat());
        case.write("b.pdf", "%PDF-1.7 locked");
        case.model.script([read("b.pdf"), status(400, "The PDF is password protected"), text("fine")]);
        agent.prompt(pdf("good"));
        assert_eq!(agent.result()["result"], "fine");
        assert_eq!((case.model.seen()[1].raw.matches("JVBERi0x").count(), pdfs_sent(&case)), (2, 1));
        assert_has(&agent.all("informational")[0].to_string(), "password protected");
        agent.finish();
        let mut agent = case.start(&[api, &["--resume", &session]].concat());
        assert_has(&case.still_works(&mut agent), "the provider refused it");
        assert_eq!(pdfs_sent(&case), 1);
        let result = case.turn(&mut agent, vec![status(500, "image input is not supported"); 2]);
        assert_eq!((&result["error_code"], pdfs_sent(&case)), (&json!("invalid_request"), 0));
        case.turn(&mut agent, [status(400, "See the documentation")]);
        case.still_works(&mut agent);
        assert_eq!(pdfs_sent(&case), 1, "a removal that did not help was kept");
        let result = case.turn(&mut agent, [read("b.pdf"), status(400, "prompt is too long"), text("fine")]);
        assert_eq!((&result["result"], pdfs_sent(&case)), (&json!("fine"), 1));
    }
}

#[test]
fn a_pdf_is_left_out_with_a_warning_if_it_is_none_or_the_provider_takes_none() {
    let case = Case::new();
    let mut no_pdf = pdf("");
    no_pdf[0]["source"]["data"] = "AAAA".into();
    for (flags, prompt) in [("-m sonnet", no_pdf), ("-m qwen4-max", pdf("a")), ("-m local:a --api messages", pdf("a"))]
    {
        let mut agent = case.start(&flags.split(' ').collect::<Vec<_>>());
        case.model.script([text("fine")]);
        agent.prompt(prompt);
        assert_eq!(agent.result()["result"], "fine");
        assert_has(&case.model.last().raw, "PDF was left out");
        assert_eq!((agent.all("informational").len(), pdfs_sent(&case)), (1, 0));
    }
}

#[test]
fn refused_reasoning_is_dropped() {
    for api in [APIS[0], APIS[2]] {
        let case = Case::new();
        let mut agent = case.start(api);
        let thoughtful = Step { thinking: Some("deep thought".into()), ..read("a") };
        let result = case.turn(&mut agent, [thoughtful, status(400, "Invalid `signature` in block"), text("fine")]);
        assert_eq!(result["result"], "fine");
        assert_has(&case.model.seen()[1].raw, "deep thought");
        assert_lacks(&case.model.last().raw, "deep thought");
    }
}

#[test]
fn the_fallback_model_takes_over_for_one_prompt() {
    for (failure, count) in [(status(529, "busy"), 3), (status(404, "model: nope"), 1)] {
        let case = Case::new();
        let mut agent = case.start(&["--fallback-model", "gpt-6-luna"]);
        let result = case.turn(&mut agent, vec![failure; count].into_iter().chain([read("a"), text("fine")]));
        assert_fields(
            &result,
            json!({"result": "fine", "modelUsage": {"gpt-6-luna": {"inputTokens": 200}, MODEL: null}}),
        );
        assert_eq!(case.model.last().path, "/v1/responses");
        assert_has(&agent.all("informational")[0].to_string(), "in place of");
        assert_eq!(case.turn(&mut agent, [status(401, "bad key")])["error_code"], "authentication_failed");
        assert_eq!(case.model.last().body["model"], MODEL);
    }
}

#[test]
fn a_quota_that_lasts_a_minute_is_waited_for() {
    let case = Case::new();
    let mut agent = case.start(&["-m", "qwen4-max"]);
    assert_eq!(case.turn(&mut agent, [status(429, "insufficient_quota"), text("fine")])["result"], "fine");
    assert_eq!(case.turn(&mut agent, [status(400, "Arrearage")])["error_code"], "billing_error");
}

#[test]
fn a_document_in_plain_text_reaches_every_provider() {
    for api in APIS {
        let case = Case::new();
        let mut agent = case.start(api);
        case.model.script([text("fine")]);
        agent.prompt(json!([{"type": "document", "source": {"type": "text", "data": "the minutes"}}]));
        assert_eq!(agent.result()["result"], "fine");
        assert_has(&case.model.last().raw, "the minutes");
    }
}

#[test]
fn a_summary_falls_back_too_and_a_fallback_without_a_key_is_found_at_once() {
    let case = Case::new();
    let mut agent = case.start(&["--fallback-model", "gpt-6-luna"]);
    case.still_works(&mut agent);
    case.model.script([status(404, "model: nope"), text("notes")]);
    agent.prompt("/compact");
    assert_eq!((&agent.result()["is_error"], &case.model.last().body["model"]), (&json!(false), &json!("gpt-6-luna")));
    let mut keyless = case.command(&["-p", "go", "--fallback-model", "gpt-6-luna"]);
    assert_eq!(run(keyless.env_remove("OPENAI_API_KEY"), b"").code, 3);
}
