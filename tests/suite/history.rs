//! Promise 3: the provider accepts the next request, whatever came before.

use helmline::{
    history::History,
    protocol::{Block, Content, Role, ToolResult, ToolUse},
    store::restore,
};
use proptest::prelude::*;

use crate::support::*;

fn request_of(history: &mut History) -> Value {
    json!({"messages": history.for_request().messages})
}

fn any_block() -> impl Strategy<Value = Block> {
    let id = || prop::sample::select(vec!["a", "b", "c", "", "not legal!", "call_1", "call_2"]).prop_map(String::from);
    let words = || prop::sample::select(vec!["", " \n", "words"]).prop_map(String::from);
    let signature = prop::sample::select(vec![String::new(), validity::signature(&json!({}))]);
    let input = prop::sample::select(vec![json!({}), json!(null), json!([1])]);
    prop_oneof![
        words().prop_map(Block::text),
        signature.prop_map(|signature| Block::Thinking { thinking: "hm".into(), signature }),
        (id(), id(), input).prop_map(|(id, name, input)| Block::ToolUse(ToolUse { id, name, input })),
        (id(), words()).prop_map(|(tool_use_id, text)| {
            let content = Content::Blocks(vec![Block::text(text)]);
            Block::ToolResult(ToolResult { tool_use_id, content, is_error: false })
        }),
        Just(Block::Unknown),
    ]
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn any_messages_give_a_valid_request_that_extends_the_one_before(
        steps in prop::collection::vec((any::<bool>(), prop::collection::vec(any_block(), 0..4), 0..6), 0..16),
    ) {
        let (mut history, mut settled) = (History::default(), Vec::new());
        for (from_user, blocks, then) in steps {
            history.push(if from_user { Role::User } else { Role::Assistant }, blocks);
            if then == 0 {
                history.start_epoch();
                settled.clear();
            } else if then < 3 {
                prop_assert_eq!(validity::messages(&request_of(&mut history)), Ok(()));
                let messages = history.for_request().messages;
                prop_assert!(messages.starts_with(&settled));
                settled = messages[..messages.len() - 1].to_vec();
            }
        }
        prop_assert_eq!(validity::messages(&request_of(&mut history)), Ok(()));
    }
}

#[test]
fn a_journal_cut_at_any_byte_gives_a_valid_history_with_every_whole_row() {
    let case = Case::new();
    let session = new_id();
    let mut agent = case.start(&["--session-id", &session]);
    case.write("a", "日本語");
    case.turn(&mut agent, [Step { calls: calls([read("a"), read("b")]).calls, ..text("looking") }, text("found")]);
    case.turn(&mut agent, [status(400, "no")]);
    let journal = std::fs::read(case.journal(&session)).unwrap();
    for end in 0..=journal.len() {
        let mut restored = restore(&journal[..end]).unwrap();
        let request = request_of(&mut restored.history);
        assert_eq!((validity::messages(&request), restored.damaged_lines), (Ok(()), vec![]), "cut at {end}");
        let whole = &journal[..journal[..end].iter().rposition(|byte| *byte == b'\n').unwrap_or(0)];
        for words in
            ["looking", "日本語", "found"].iter().filter(|words| str::from_utf8(whole).unwrap().contains(**words))
        {
            assert_has(&request.to_string(), words);
        }
    }
}

#[test]
fn odd_calls_get_errors_that_teach_and_leave_history_valid() {
    for api in APIS {
        let case = Case::new();
        let mut agent = case.start(&[api, &EDITS].concat());
        let raw = |id: &str, name: &str, input: &str| Step {
            calls: vec![(Some(id.into()), name.into(), input.into())],
            ..Step::default()
        };
        let [unknown, broken, list, missing, wrong, cut] = case.tools(
            &mut agent,
            [
                raw("same", "no such/tool", "{}"),
                raw("same", "Write", r#"{"file_path": "a", "content": "x"#),
                raw("", "Read", "[1]"),
                raw("bad id!", "Read", ""),
                call("Read", json!({"file_path": "a", "limit": "ten"})),
                write("a", "x").stopping("max_tokens"),
            ],
        );
        unknown.failed_with("The tools are: [Read, Edit");
        broken.failed_with("not valid JSON");
        list.failed_with("JSON object");
        missing.failed_with("file_path");
        wrong.failed_with("limit");
        cut.failed_with("cut off");
        assert!(!case.exists("a"));
        for odd in [Step::default(), text(" \n"), Step { thinking: Some("only".into()), ..Step::default() }] {
            assert_eq!(case.turn(&mut agent, [odd])["error_code"], "invalid_reply");
        }
        case.still_works(&mut agent);
    }
}

#[test]
fn thinking_goes_back_until_the_prefix_changes() {
    let case = Case::new();
    let session = new_id();
    let thoughtful = || Step { thinking: Some("deep thought".into()), ..read("a") };
    let mut agent = case.start(&["--session-id", &session]);
    case.turn(&mut agent, [thoughtful(), text("kept text")]);
    agent.finish();
    let mut agent = case.start(&["--resume", &session]);
    assert_has(&case.still_works(&mut agent), "deep thought");
    for model in ["opus", "gpt-6-luna", "haiku"] {
        agent.control("set_model", json!({"model": model}));
        let request = case.still_works(&mut agent);
        assert_has(&request, "kept text");
        assert_lacks(&request, "deep thought");
        case.turn(&mut agent, [thoughtful(), text("more")]);
    }
    agent.finish();
    let mut agent = case.start(&["--resume", &session, "-m", "haiku", "--append-system-prompt", "new"]);
    assert_lacks(&case.still_works(&mut agent), "deep thought");
}

#[test]
fn each_request_extends_the_one_before_across_resume() {
    for api in APIS {
        let case = Case::new();
        let session = new_id();
        for flag in ["--session-id", "--resume"] {
            let mut agent = case.start(&[api, &[flag, &session]].concat());
            case.tools(&mut agent, [read("a"), read("b")]);
            case.still_works(&mut agent);
            agent.finish();
        }
        let unmarked = |seen: &Seen| seen.raw.replace(r#","cache_control":{"type":"ephemeral"}"#, "");
        let requests: Vec<String> = case.model.seen().iter().map(unmarked).collect();
        for pair in requests.windows(2) {
            assert!(pair[1].starts_with(pair[0].strip_suffix("]}").unwrap()), "{}\n{}", pair[0], pair[1]);
        }
    }
}

#[test]
fn many_calls_at_once_do_not_put_the_last_cache_mark_out_of_reach() {
    let case = Case::new();
    case.turn(&mut case.start(&[]), [calls(vec![read("a"); 12]), read("a"), text("done")]);
    let marks: Vec<usize> = case.model.seen().iter().map(|seen| seen.raw.matches("cache_control").count()).collect();
    assert_eq!(marks, [2, 3, 2]);
}
