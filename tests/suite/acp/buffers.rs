//! The editor's unsaved text.

use super::editor::*;
use crate::support::*;

#[test]
fn unsaved_text_is_read_kept_by_an_edit_and_brought_back_by_a_rewind() {
    let case = Case::new();
    case.write("a", "one\r\n");
    let mut editor = Editor::start(&case, &[&EDITS[..], &["--disallowed-tools", "Read(secret)"]].concat(), files(true));
    editor.type_into(&case, "a", "one\r\nunsaved\r\n");
    editor.type_into(&case, "draft", "never saved\n");
    editor.type_into(&case, "secret", "hidden\n");
    editor.turn(&case, [read("a"), edit("a", "one", "1"), write("draft", "x"), read("draft"), read("secret")]);
    assert_eq!(case.read("a"), "1\r\nunsaved\r\n");
    for words in ["unsaved changes", "You have not read", "never saved"] {
        assert_has(&last_request(&case), words);
    }
    assert_lacks(&json!(editor.asked("fs/read_text_file")).to_string(), "secret");

    editor.type_into(&case, "a", "1\r\nunsaved\r\ntyped since\r\n");
    editor.turn(&case, [write("a", "all new\n")]);
    assert_has(&last_request(&case), "changed since you read it");
    assert_eq!(editor.asked("fs/write_text_file").len(), 1);
    editor.agent.finish();

    let mut agent = case.start(&["--continue"]);
    let prompt = agent.control("get_session_messages", json!({}))["response"]["messages"][0]["uuid"].take();
    agent.control("rewind_files", json!({"user_message_id": prompt}));
    assert_eq!(case.read("a"), "one\r\nunsaved\r\n");
}

#[test]
fn an_editor_that_cannot_write_or_does_not_save_loses_nothing() {
    let case = Case::new();
    ["a", "b"].into_iter().for_each(|name| drop(case.write(name, "one\n")));
    let mut editor = Editor::start(&case, &EDITS, files(false));
    editor.type_into(&case, "a", "one\nunsaved\n");
    editor.turn(&case, [read("a"), edit("a", "one", "1"), read("b"), edit("b", "one", "1")]);
    assert_has(&last_request(&case), "ask the user to save it");
    assert_eq!([case.read("a"), case.read("b")], ["one\n", "1\n"]);

    let mut editor = Editor::start(&case, &EDITS, files(true));
    editor.saves = false;
    editor.turn(&case, [read("a"), edit("a", "one", "two"), edit("a", "two", "three")]);
    assert_has(&last_request(&case), "The editor has not saved a");
    assert_eq!((editor.buffers.into_values().collect(), case.read("a")), (vec!["three\n".to_owned()], "one\n".into()));
}

#[test]
fn a_buffer_that_is_only_behind_or_in_another_form_is_not_taken_for_unsaved() {
    let case = Case::new();
    case.write("a", "one\n");
    case.write("marked", "\u{feff}one\r\ntwo\n");
    let mut editor = Editor::start(&case, &[&EDITS[..], &SHELL].concat(), files(true));
    editor.type_into(&case, "a", "one");
    editor.type_into(&case, "marked", "one\ntwo\n");
    editor.turn(&case, [read("a"), bash("echo added >> a"), read("a"), edit("a", "one", "1")]);
    editor.turn(&case, [read("marked"), edit("marked", "one", "1"), edit("marked", "two", "2")]);
    assert_eq!([case.read("a"), case.read("marked")], ["1\nadded\n", "\u{feff}1\r\n2\n"]);
    let old = case.write("old", b"caf\xe9 one\n");
    editor.type_into(&case, "old", "caf\u{fffd} one\n");
    editor.turn(&case, [read("old"), edit("old", "one", "1")]);
    assert_eq!(std::fs::read(old).unwrap(), b"caf\xe9 1\n");
    assert_lacks(&last_request(&case), "unsaved changes");
}

#[test]
fn nothing_is_written_behind_an_editor_that_is_silent_refuses_or_is_being_typed_in() {
    let case = Case::new();
    case.write("a", "one\n");
    let mut editor = Editor::start(&case, &EDITS, files(true));
    editor.turn(&case, [read("a")]);
    let mut edit_with = |answers: &[(&str, Value)]| {
        case.model.script([edit("a", "one", "1")]);
        let id = editor.prompt("go");
        for (key, answer) in answers {
            let request = editor.agent.until(|frame| frame["params"]["path"].is_string());
            editor.agent.send(json!({"jsonrpc": "2.0", "id": request["id"], *key: answer}));
        }
        if answers.is_empty() {
            editor.agent.until(|frame| frame["params"]["path"].is_string());
            editor.cancel();
        }
        editor.response(&id);
        assert_eq!(case.read("a"), "one\n");
        editor.cards().pop().unwrap()["content"].to_string()
    };
    let shows = |text: &str| ("result", json!({"content": text}));
    case.model.otherwise(|_| text("done"));
    assert_has(&edit_with(&[]), "interrupted");
    assert_has(&edit_with(&[shows("one\n"), shows("one\nt")]), "changed it meanwhile");
    let refusal = ("error", json!({"code": -32603, "message": "locked"}));
    assert_has(&edit_with(&[shows("one\n"), shows("one\n"), refusal]), "locked");
}

#[test]
fn a_workspace_behind_a_link_keeps_the_editors_paths() {
    let case = Case::new();
    let (real, link) = (case.write("a", "saved\n"), case.root.join("link"));
    std::os::unix::fs::symlink(&case.work, &link).unwrap();
    let mut editor = Editor::connect(&case, &[], files(true));
    editor.open(json!({"cwd": link, "mcpServers": []}));
    editor.buffers.insert(link.join("a").display().to_string(), "typed\n".into());
    editor.turn(&case, [read(real.to_str().unwrap())]);
    assert_has(&last_request(&case), "typed");
    assert_eq!(editor.cards()[0]["locations"], json!([{"path": link.join("a")}]));
}
