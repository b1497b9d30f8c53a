//! Promise 1: each prompt is named in exactly one truthful result.

use crate::support::*;

#[test]
fn a_turn_reads_edits_and_tests_a_repository() {
    for api in APIS {
        let case = Case::new();
        case.write("add.sh", "echo $(($1 - $2))\n");
        let mut agent = case.start(&[api, &EDITS, &SHELL].concat());
        let steps = [read("add.sh"), edit("add.sh", "-", "+"), bash("sh add.sh 40 2"), text("It adds now.")];
        let result = case.turn(&mut agent, steps);
        let expected = json!({"subtype": "success", "is_error": false, "result": "It adds now.", "num_turns": 4,
            "terminal_reason": "completed", "stop_reason": "end_turn", "usage_incomplete": false,
            "usage": {"input_tokens": 400, "output_tokens": 40}, "permission_denials": []});
        assert_fields(&result, expected);
        let step = ["assistant", "user"];
        assert_eq!(agent.kinds(), [&["init"][..], &step, &step, &step, &["assistant", "result"]].concat());
        assert_eq!(
            agent.all("user")[2]["tool_use_result"],
            json!({"stdout": "42\n", "stderr": "", "interrupted": false})
        );
        assert_has(&case.model.last().raw, "\"42\"");
        agent.finish();
    }
}

#[test]
fn queued_prompts_each_get_their_own_result_in_order() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    case.model.script([text("first of all").dripping(), text("second"), text("third")]);
    agent.prompt_with("a", json!({"request_id": "1", "uuid": "u1", "origin": {"kind": "ide"}}));
    agent.prompt_with(" ", json!({"request_id": "blank"}));
    agent.prompt_with("b", json!({"request_id": "2"}));
    agent.prompt_with("a again", json!({"uuid": "u1"}));
    agent.prompt_with(json!([{"type": "video"}]), json!({"request_id": "odd"}));
    agent.prompt_with(json!([{"type": "text", "text": "c"}]), json!({"request_id": "3"}));
    let first = json!({"request_id": "1", "user_message_uuid": "u1", "user_message_uuids": ["u1"],
        "origin": {"kind": "ide"}, "result": "first of all"});
    assert_fields(&agent.result(), first);
    assert_fields(&agent.result(), json!({"request_id": "blank", "error_code": "invalid_prompt"}));
    assert_fields(&agent.result(), json!({"request_id": "2", "result": "second", "origin": null}));
    assert_fields(&agent.result(), json!({"request_id": "odd", "error_code": "invalid_prompt"}));
    assert_fields(&agent.result(), json!({"request_id": "3", "result": "third", "queued_turn_count": 0}));
    assert_has(&agent.all("informational")[0].to_string(), "u1");
}

#[test]
fn a_full_queue_refuses_with_a_result() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    case.model.script([Step::silent()]);
    (0..=10_000).for_each(|_| agent.prompt("go"));
    agent.prompt_with("one too many", json!({"request_id": "last"}));
    assert_fields(
        &agent.result(),
        json!({"request_id": "last", "error_code": "queue_full", "queued_turn_count": 10_000}),
    );
}

#[test]
fn many_processes_settle_every_turn_though_the_model_is_sometimes_silent() {
    let drive = |seed: usize| {
        let case = Case::new();
        case.write("a.txt", "hello");
        let mut agent = case.start(&["--idle-timeout", "1"]);
        for turn in 0..13 {
            case.model.script((turn == seed % 13).then(Step::silent));
            case.model.script([read("a.txt"), text("done")]);
            agent.prompt_with("go", json!({"request_id": turn.to_string()}));
        }
        // On a busy machine a retry may find the script one step ahead.
        case.model.otherwise(|_| text("done"));
        agent.finish();
        let settled: Vec<_> = agent.all("result").iter().map(|result| result["request_id"].clone()).collect();
        assert_eq!(settled, (0..13).map(|turn| turn.to_string()).collect::<Vec<_>>());
    };
    std::thread::scope(|scope| (0..16).for_each(|seed| drop(scope.spawn(move || drive(seed)))));
}

#[test]
fn partial_messages_have_one_shape_on_every_api() {
    for api in APIS {
        let case = Case::new();
        let mut agent = case.start(&[api, &[PARTIAL]].concat());
        case.turn(&mut agent, [Step { calls: read("a").calls, ..text("one two") }, text("end")]);
        let events: Vec<_> = agent.all("stream_event").iter().map(|frame| frame["event"].clone()).collect();
        let block = ["content_block_start", "content_block_delta", "content_block_delta", "content_block_stop"];
        let expected = [&["message_start"][..], &block, &block, &["message_delta", "message_stop"]].concat();
        assert_eq!(events[..11].iter().map(|event| event["type"].as_str().unwrap()).collect::<Vec<_>>(), expected);
        assert_eq!(events[2]["delta"], json!({"type": "text_delta", "text": "one "}));
        assert_eq!(events[5]["content_block"]["name"], "Read");
        assert_eq!(events[9]["delta"]["stop_reason"], "tool_use");
        assert_eq!(agent.kinds()[..2], ["init", "status"]);
        let blocks = agent.all("assistant");
        assert_eq!([&blocks[0]["message"]["id"], &blocks[1]["message"]["id"]], [&events[0]["message"]["id"]; 2]);
    }
}

#[test]
fn the_turn_limit_counts_for_each_prompt() {
    let case = Case::new();
    let mut agent = case.start(&["--max-turns", "2"]);
    let result = case.turn(&mut agent, [Step { calls: read("a").calls, ..text("so far") }, read("b")]);
    let expected =
        json!({"subtype": "error_max_turns", "terminal_reason": "max_turns", "num_turns": 2, "result": "so far"});
    assert_fields(&result, expected);
    case.still_works(&mut agent);
}

#[test]
fn the_budget_stops_before_the_next_call() {
    let case = Case::new();
    let mut agent = case.start(&["--max-budget-usd", "1"]);
    let result = case.turn(&mut agent, [Step { usage: Some([400_000, 0, 0, 0]), ..read("a") }]);
    assert_fields(&result, json!({"subtype": "error_max_budget_usd", "total_cost_usd": 1.2}));
    assert_eq!(case.turn(&mut agent, [])["error_code"], "budget_exhausted");
    agent.control("set_model", json!({"model": "claude-unheard-of"}));
    assert_has(&case.turn(&mut agent, [])["errors"].to_string(), "no known price");
}

#[test]
fn the_time_limit_ends_a_stalled_turn() {
    let case = Case::new();
    let mut agent = case.start(&["--timeout", "0.3"]);
    assert_fields(&case.turn(&mut agent, [Step::silent()]), json!({"is_error": true, "error_code": "timeout"}));
    assert_has(&agent.all("user")[0].to_string(), "ran out of time");
}

#[test]
fn a_reply_cut_by_the_output_limit_is_continued_or_fails() {
    for api in APIS {
        let case = Case::new();
        let mut agent = case.start(api);
        assert_eq!(case.turn(&mut agent, [text("one ").stopping("max_tokens"), text("two")])["result"], "one two");
        let result = case.turn(&mut agent, vec![text("more").stopping("max_tokens"); 4]);
        assert_fields(&result, json!({"is_error": true, "error_code": "output_limit"}));
        assert_eq!(
            case.turn(&mut agent, vec![write("a", "x").stopping("max_tokens"); 4])["error_code"],
            "output_limit"
        );
        case.still_works(&mut agent);
    }
}

#[test]
fn a_refusal_or_an_unknown_stop_is_no_success_and_runs_no_call() {
    for (api, (stop, code)) in
        APIS.into_iter().zip([("refusal", "refusal"), ("out_of_ideas", "invalid_reply"), ("refusal", "refusal")])
    {
        let case = Case::new();
        let mut agent = case.start(&[api, &EDITS].concat());
        let result = case.turn(&mut agent, [calls([write("a", "x"), write("b", "x")]).stopping(stop)]);
        assert_fields(&result, json!({"is_error": true, "error_code": code}));
        assert!(!case.exists("a") && !case.exists("b"));
        case.still_works(&mut agent);
    }
}

#[test]
fn the_system_prompt_holds_the_instructions_of_user_and_repository() {
    let case = Case::new();
    case.write(".git/HEAD", "");
    case.write("AGENTS.md", "\u{feff}root rule\r\nsecond line\r\n");
    case.write("CLAUDE.md", "@AGENTS.md\n@docs/style.md\n@../secret\n");
    case.write("docs/style.md", "style rule");
    case.write("app/agents.md", "app rule");
    case.write("../secret", "private");
    case.write("../home/.helmline/CLAUDE.md", "user rule");
    std::os::unix::fs::symlink(case.root.join("secret"), case.work.join("app/CLAUDE.md")).unwrap();
    let mut agent = case.start(&["-C", "app", "--system-prompt=Own prompt.", "--append-system-prompt", "Appended."]);
    case.still_works(&mut agent);
    let system = case.model.last().body["system"][0]["text"].as_str().unwrap().to_owned();
    let parts = ["Own prompt.", "Appended.", "user rule", "\nroot rule\nsecond line", "style rule", "app rule"];
    assert!(parts.map(|part| system.find(part).expect(part)).is_sorted(), "{system}");
    assert_eq!(system.matches("root rule").count(), 1);
    assert_lacks(&system, "private");
    assert_has(&agent.all("informational")[1].to_string(), "leads out of the folder");
}

#[test]
fn an_empty_system_prompt_is_left_out_and_the_default_request_is_small() {
    let case = Case::new();
    case.still_works(&mut case.start(&["--system-prompt="]));
    assert_eq!(case.model.last().body.get("system"), None);
    assert_has(&case.still_works(&mut case.start(&[])), "You are helmline");
    assert!(case.model.last().raw.len() < 12_000);
}

#[test]
fn a_prompt_that_a_crash_left_unanswered_can_be_sent_again() {
    let case = Case::new();
    let session = new_id();
    let mut agent = case.start(&["--session-id", &session]);
    case.model.script([status(400, "failed"), Step::silent(), Step::silent(), text("two")]);
    ["answered", "lost"].iter().for_each(|uuid| agent.prompt_with("go", json!({"uuid": uuid})));
    case.model.wait_for_request(2);
    agent.kill();
    let mut agent = case.start(&["--resume", &session]);
    agent.prompt_with("go", json!({"uuid": "lost"}));
    case.model.wait_for_request(3);
    agent.kill();
    for results in [1, 0] {
        let mut agent = case.start(&["--resume", &session]);
        ["answered", "lost"].iter().for_each(|uuid| agent.prompt_with("go", json!({"uuid": uuid})));
        agent.finish();
        assert_eq!(agent.all("result").len(), results);
    }
}

#[test]
fn instructions_import_nothing_from_above_their_own_folder() {
    let case = Case::new();
    case.write("../.git/HEAD", "");
    case.write("../notes", "private");
    case.write("AGENTS.md", "@../notes");
    assert_lacks(&case.still_works(&mut case.start(&[])), "private");
}

#[test]
fn a_result_stays_small_however_large_the_denied_calls_were() {
    let case = Case::new();
    let result = case.turn(&mut case.start(&[]), [calls(vec![write("a", &"x".repeat(300_000)); 5]), text("done")]);
    assert_eq!(result["permission_denials"][4]["tool_input"]["file_path"], "a");
    assert!(result.to_string().len() < 50_000);
}
