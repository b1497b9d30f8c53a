//! `--json-schema`.

use crate::support::*;

const SCHEMA: [&str; 2] =
    ["--json-schema", r#"{"type":"object","properties":{"count":{"type":"integer"}},"required":["count"]}"#];

fn answer(value: Value) -> Step {
    call("StructuredOutput", value)
}

#[test]
fn an_invalid_or_missing_answer_is_asked_for_again_and_a_valid_one_ends_the_turn() {
    for api in APIS {
        let case = Case::new();
        let mut agent = case.start(&[api, &SCHEMA, &["--tools", "Read", "--plan"]].concat());
        let result = case
            .turn(&mut agent, [read("a"), answer(json!({"count": "two"})), text("Two."), answer(json!({"count": 2}))]);
        assert_fields(
            &result,
            json!({"subtype": "success", "structured_output": {"count": 2}, "result": r#"{"count":2}"#}),
        );
        agent.told()[1].failed_with("at '/count'");
        assert_has(&case.model.last().raw, "You have not answered yet");
        assert_eq!(case.turn(&mut agent, [text(r#"{"count": 3}"#)])["structured_output"], json!({"count": 3}));
    }
}

#[test]
fn there_is_no_success_without_a_valid_value() {
    let case = Case::new();
    let mut agent = case.start(&SCHEMA);
    case.turn(&mut agent, [answer(json!({"count": 1}))]);
    let failed = json!({"subtype": "error_max_structured_output_retries", "error_code": "invalid_output", "structured_output": null});
    for step in [answer(json!({})), text("I would rather not.")] {
        assert_fields(&case.turn(&mut agent, vec![step; 5]), failed.clone());
    }
    case.model.script([Step::silent(), answer(json!({"count": 4}))]);
    agent.prompt("slow");
    case.model.wait_for_request(12);
    agent.prompt_with("urgent", json!({"priority": "now"}));
    assert_eq!([agent.result()["is_error"].take(), agent.result()["is_error"].take()], [true, false]);
}

#[test]
fn any_schema_works_in_one_shot_and_a_bad_one_is_a_usage_error() {
    let case = Case::new();
    let list = json!({"type": "array", "items": {"$ref": "#/$defs/word"}, "$defs": {"word": {"enum": ["a", "b"]}}})
        .to_string();
    case.model.script([answer(json!({"value": ["c"]})), answer(json!({"value": ["a"]}))]);
    assert_eq!(case.run(&["-p", "go", "--json-schema", &list]).stdout, "[\"a\"]\n");
    let tools = case.model.last().body["tools"].take();
    assert!(tools.as_array().unwrap().iter().find(|tool| tool["name"] == "StructuredOutput").unwrap()["input_schema"]["$defs"]["word"].is_object());
    for schema in ["{", r#"{"type": "nope"}"#, &json!({"$ref": format!("{}/schema", case.model.url)}).to_string()] {
        assert_eq!(case.run(&["-p", "go", "--json-schema", schema]).code, 2, "{schema}");
    }
}
