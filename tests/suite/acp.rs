//! `helmline acp`, as an editor drives it. `tests/acp` does the same through the protocol's own libraries.

mod buffers;
pub mod editor;
mod extensions;
mod sessions;

use base64::{Engine, engine::general_purpose::STANDARD};
use editor::*;

use crate::support::*;

#[test]
fn text_and_thoughts_stream_once_from_every_api() {
    for api in APIS {
        let case = Case::new();
        let mut editor = Editor::start(&case, api, json!({}));
        case.model.script([Step { thinking: Some("hm".into()), ..text("one two\u{2028} three") }]);
        let id = editor.prompt("hello");
        assert_eq!(editor.response(&id)["result"], json!({"stopReason": "end_turn"}));
        assert_eq!(editor.updates("agent_message_chunk").len(), 3);
        assert_eq!(
            [editor.said("agent_thought_chunk"), editor.said("agent_message_chunk")],
            ["hm", "one two\u{2028} three"]
        );
        assert_eq!(editor.updates("usage_update")[0]["used"], 110);
        assert_has(&last_request(&case), case.work.to_str().unwrap());
        editor.agent.finish();
    }
}

#[test]
fn calls_have_kinds_titles_locations_diffs_and_output() {
    let case = Case::new();
    let (path, new) = (case.write("a.txt", "1\n2\n3\n4\n5\nsix\n"), case.work.join("new.txt"));
    let mut editor = Editor::start(&case, &[&EDITS[..], &SHELL].concat(), json!({}));
    let both = calls([bash("echo '```'"), call("Grep", json!({"pattern": "6"}))]);
    editor.turn(&case, [read("a.txt"), edit("a.txt", "six", "6"), write("new.txt", "x\n"), both, read("gone")]);
    let cards = editor.cards();
    assert_eq!(column(&cards.clone().into(), "kind"), json!(["read", "edit", "edit", "execute", "search", "read"]));
    assert_fields(&cards[0], json!({"title": "Read a.txt", "status": "completed", "locations": [{"path": path}]}));
    let diff = json!({"type": "diff", "path": path, "oldText": "3\n4\n5\nsix\n", "newText": "3\n4\n5\n6\n"});
    assert_fields(&cards[1], json!({"content": [diff], "locations": [{"path": path, "line": 6}]}));
    assert_fields(&cards[2]["content"][0], json!({"path": new, "oldText": null, "newText": "x\n"}));
    assert_eq!([&cards[3]["title"], &cards[3]["content"][0]["content"]["text"]], ["echo '```'", "````\n```\n````"]);
    // The search waits for the command, and no status means pending.
    assert_eq!(column(&json!(editor.updates("tool_call")[3..5]), "status"), json!(["in_progress", null]));
    assert_eq!(cards[5]["status"], "failed");
    assert_has(&cards[5]["content"].to_string(), "does not exist");
}

#[test]
fn a_permission_request_shows_the_change_and_only_a_yes_allows() {
    let case = Case::new();
    case.write("a", format!("old {KEY}\n"));
    let mut editor = Editor::start(&case, &[], json!({}));
    editor.answers =
        vec!["reject_once".into(), "other".into(), Value::Null, json!({"outcome": 1}), "allow_once".into()];
    let link = || bash("ln -s a b");
    editor.turn(&case, [read("a"), write("a", "new\n"), link(), link(), link(), bash("touch c")]);
    assert_eq!((case.read("a").starts_with("old"), case.exists("b"), case.exists("c")), (true, false, true));
    let asked = editor.asked("session/request_permission");
    assert_eq!(column(&asked[0]["options"], "kind"), json!(["allow_once", "allow_always", "reject_once"]));
    assert_eq!(asked[0]["toolCall"]["content"][0]["newText"], "new\n");
    assert_has(asked[0]["toolCall"]["content"][0]["oldText"].as_str().unwrap(), "old ");
    assert_eq!(asked[1]["toolCall"]["content"][0]["content"]["text"], "```\nln -s a b\n```");
    assert_eq!(asked[1]["options"][1]["name"], "Allow Bash(ln -s a b) for this session");
    assert_lacks(&json!(editor.agent.frames).to_string(), KEY);

    editor.answers = vec!["allow_always".into(), "allow_always".into()];
    editor.turn(&case, [link(), link(), write("d", "1"), write("e", "2")]);
    assert_eq!((editor.asked("session/request_permission").len(), case.read("e")), (7, "2".into()));
    assert_eq!(editor.updates("current_mode_update")[0]["currentModeId"], "acceptEdits");
}

#[test]
fn cancel_stops_a_reply_a_command_a_question_and_what_is_queued() {
    let case = Case::new();
    let mut editor = Editor::start(&case, &SHELL, json!({}));
    let cancelled =
        |editor: &mut Editor, id: &str| assert_eq!(editor.response(id)["result"]["stopReason"], "cancelled");
    case.model.script([text("never ends").stalled(), bash("echo $$ > pid; exec sleep 100"), write("a", "x")]);
    let (running, queued) = (editor.prompt("one"), editor.prompt("two"));
    editor.agent.until(|frame| frame["params"]["update"]["content"]["text"] == "never ");
    editor.cancel();
    [running, queued].iter().for_each(|id| cancelled(&mut editor, id));

    let (id, pid) = (editor.prompt("three"), case.pid("pid"));
    editor.cancel();
    cancelled(&mut editor, &id);
    assert!(!is_alive(pid));

    let id = editor.prompt("four");
    let question = editor.agent.until(|frame| frame["method"] == "session/request_permission");
    editor.cancel();
    cancelled(&mut editor, &id);
    let late = json!({"outcome": {"outcome": "selected", "optionId": "allow_once"}});
    editor.agent.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": late}));
    editor.turn(&case, []);
    assert_eq!(editor.asked("$/cancel_request")[0]["requestId"], question["id"]);
    assert_eq!((column(&editor.cards().into(), "status"), case.exists("a")), (json!(["failed", "failed"]), false));
}

#[test]
fn a_failure_is_an_error_and_a_limit_is_a_stop_reason() {
    let case = Case::new();
    let mut editor = Editor::start(&case, &["--max-turns", "1"], json!({"session": {"notices": {}}}));
    let go = || json!({"prompt": [{"type": "text", "text": "go"}]});
    case.model.script([status(401, "bad key"), status(400, "odd"), read("a"), text("no").stopping("refusal")]);
    editor.refused("session/prompt", go(), -32000, "bad key");
    editor.refused("session/prompt", go(), -32603, "invalid_request");
    assert_eq!(editor.ok("session/prompt", go())["stopReason"], "max_turn_requests");
    assert_eq!(editor.ok("session/prompt", go())["stopReason"], "refusal");
    editor.turn(&case, [status(529, "busy")]);
    assert_has(&json!(editor.updates("notice")).to_string(), "retry 1 of 8");
    assert_eq!(editor.said("agent_message_chunk"), "nodone");
}

#[test]
fn modes_and_models_can_be_chosen_within_the_launch_flags() {
    let case = Case::new();
    case.write(case.home.join(".helmline/config.toml"), "[aliases]\nfast = \"openai:gpt-4.1\"\n");
    let mut editor = Editor::start(&case, &["--plan"], json!({}));
    assert_eq!(editor.opened["modes"]["currentModeId"], "plan");
    assert_lacks(&editor.opened.to_string(), "bypassPermissions");
    editor.refused("session/set_mode", json!({"modeId": "bypassPermissions"}), -32602, "--allow-dangerously");
    editor.refused("session/set_config_option", json!({"configId": "model", "value": "x"}), -32602, "no model");
    editor.ok("session/set_mode", json!({"modeId": "acceptEdits"}));
    let chosen = editor.ok("session/set_config_option", json!({"configId": "model", "value": "openai:gpt-4.1"}));
    assert_eq!(column(&chosen["configOptions"], "currentValue"), json!(["acceptEdits", "openai:gpt-4.1"]));
    editor.turn(&case, [write("a", "x")]);
    assert_eq!((case.model.last().body["model"].clone(), case.read("a")), ("gpt-4.1".into(), "x".into()));

    let local = Editor::start(&case, &["--provider", "local", "--model", "mine"], json!({}));
    assert_eq!(column(&local.opened["configOptions"][1]["options"], "value"), json!(["mine", "openai:gpt-4.1"]));
}

#[test]
fn a_prompt_takes_images_links_and_embedded_files() {
    let case = Case::new();
    let mut editor = Editor::start(&case, &[], json!({}));
    let image = json!({"type": "image", "mimeType": "image/png", "data": STANDARD.encode(crate::images::png(8, 8))});
    let prompt = json!([
        {"type": "text", "text": "Compare "},
        {"type": "resource_link", "name": "a b", "uri": "file:///src/a%20b.rs"},
        {"type": "text", "text": " with"},
        {"type": "resource", "resource": {"uri": "file:///src/c.rs#L2:3", "text": "fn c() {}"}},
        image,
    ]);
    case.model.script([text("ok")]);
    editor.ok("session/prompt", json!({"prompt": prompt}));
    for part in
        ["Compare /src/a b.rs with /src/c.rs#L2:3", "/src/c.rs#L2:3:\\nfn c() {}", image["data"].as_str().unwrap()]
    {
        assert_has(&last_request(&case), part);
    }
    let audio = json!({"type": "audio", "mimeType": "audio/wav", "data": ""});
    let archive = json!({"type": "resource", "resource": {"uri": "file:///a.zip", "blob": "AAAA"}});
    for (prompt, cause) in [(json!([audio]), "no audio"), (json!([archive]), "/a.zip"), (json!([]), "empty")] {
        editor.refused("session/prompt", json!({"prompt": prompt}), -32602, cause);
    }
}
