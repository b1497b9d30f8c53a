//! The life of sessions, and of the connection.

use rustix::process::Signal;

use super::editor::*;
use crate::support::*;

#[test]
fn a_session_is_listed_loaded_with_its_history_closed_and_deleted() {
    let case = Case::new();
    case.write("a", "one\n");
    let mut first = Editor::start(&case, &EDITS, json!({}));
    first.turn(&case, [Step { thinking: Some("hm".into()), ..read("a") }, edit("a", "one", "two")]);
    let (mut second, setup) = (Editor::connect(&case, &[], json!({})), json!({"cwd": case.work, "mcpServers": []}));
    second.session = first.session.clone();
    second.refused("session/load", setup.clone(), -32603, "session_busy");
    first.ok("session/close", json!({}));
    first.refused("session/prompt", json!({"prompt": []}), -32002, "not open");

    let listed = second.ok("session/list", json!({}))["sessions"].take();
    assert_fields(&listed[0], json!({"sessionId": first.session, "cwd": case.work, "title": "go"}));
    assert_eq!(second.ok("session/list", json!({"cwd": case.home}))["sessions"], json!([]));
    assert_eq!(second.ok("session/load", setup.clone())["modes"]["currentModeId"], "default");
    assert_eq!(second.cards(), first.cards());
    assert_eq!(
        ["user_message_chunk", "agent_thought_chunk", "agent_message_chunk"].map(|kind| second.said(kind)),
        ["go", "hm", "done"]
    );
    second.turn(&case, []);
    assert_has(&last_request(&case), "Edited a");

    // While it is open: as it is, and then with one more folder.
    second.ok("session/set_mode", json!({"modeId": "plan"}));
    assert_eq!(second.ok("session/resume", setup.clone())["modes"]["currentModeId"], "plan");
    let outside = case.write(case.root.join("other/file"), "far away");
    second.ok("session/resume", json!({"cwd": case.work, "additionalDirectories": [outside.parent()]}));
    assert_eq!(second.said("user_message_chunk"), "go");
    second.turn(&case, [read(outside.to_str().unwrap())]);
    assert_has(&last_request(&case), "far away");

    second.ok("session/delete", json!({}));
    second.refused("session/load", setup, -32002, "no session");
    second.agent.finish();
}

#[test]
fn to_open_a_session_again_with_another_setup_never_loses_it() {
    let case = Case::new();
    let mut editor = Editor::start(&case, &[], json!({}));
    let outside = case.write(case.root.join("other/file"), "far away");
    // It has had no prompt, so it is not stored yet.
    editor.ok("session/load", json!({"cwd": case.work, "mcpServers": [], "additionalDirectories": [outside.parent()]}));
    editor.turn(&case, [read(outside.to_str().unwrap())]);
    editor.refused("session/resume", json!({"cwd": outside.parent()}), -32602, "session_elsewhere");
    editor.turn(&case, []);
    assert_has(&last_request(&case), "far away");
}

#[test]
fn sessions_run_side_by_side_each_with_its_own_setup() {
    let case = Case::new();
    let mut editor = Editor::start(&case, &["--append-system-prompt", "From the flag."], json!({}));
    case.model.script([Step::silent()]);
    let (stalled, first) = (editor.prompt("wait"), editor.session.clone());
    case.model.wait_for_request(1);
    let instructions = json!({"mode": "append", "content": [{"type": "text", "text": "From the editor."}]});
    editor.open(json!({"cwd": case.home, "mcpServers": [], "systemPrompt": instructions}));
    editor.turn(&case, []);
    assert_has(&case.model.last().raw, "From the flag.\\n\\nFrom the editor.");
    editor.ok("session/close", json!({"sessionId": first}));
    assert_eq!(editor.response(&stalled)["result"]["stopReason"], "cancelled");
}

#[test]
fn bad_input_gets_an_error_that_names_the_cause() {
    let case = Case::new();
    let mut editor = Editor::start(&case, &[], json!({}));
    for (line, cause) in [(&b"{oops\n"[..], "not valid JSON"), (b"\xff\n", "not UTF-8"), (b"[]\n", "-32600")] {
        editor.agent.send_bytes(line);
        assert_has(&editor.agent.until(|frame| frame.get("error").is_some()).to_string(), cause);
    }
    editor.refused("session/fly", json!({}), -32601, "not found");
    editor.refused("session/prompt", json!({}), -32602, "prompt");
    editor.refused("session/new", json!({"cwd": "work", "mcpServers": []}), -32602, "absolute");
    editor.refused("session/new", json!({"cwd": case.work.join("gone"), "mcpServers": []}), -32602, "gone");
    editor.refused("session/load", json!({"sessionId": "../x", "cwd": case.work, "mcpServers": []}), -32002, "../x");
    case.model.script([text("ok")]);
    let params = json!({"sessionId": editor.session, "prompt": [{"type": "text", "text": "cut HALF"}]});
    let line = json!({"jsonrpc": "2.0", "id": "odd", "method": "session/prompt", "params": params}).to_string();
    editor.agent.send_bytes(format!("\r\n\u{feff}{}\r\n", line.replace("HALF", "\\ud83d")).as_bytes());
    assert_eq!(editor.response("odd")["result"]["stopReason"], "end_turn");
    editor.agent.finish();

    for flags in [&["acp", "hello"][..], &["acp", "--continue"], &["acp", "-C", "."], &["acp", "--provider", "x"]] {
        let run = case.run(flags);
        assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{flags:?}");
    }
}

#[test]
fn the_end_of_input_or_a_signal_answers_the_prompt_and_leaves_nothing() {
    for signal in [None, Some(Signal::TERM)] {
        let case = Case::new();
        let mut editor = Editor::start(&case, &SHELL, json!({}));
        case.model.script([bash("echo $$ > pid; exec sleep 100")]);
        let (id, pid) = (editor.prompt("go"), case.pid("pid"));
        match signal {
            Some(signal) => editor.agent.signal(signal),
            None => editor.agent.close_stdin(),
        }
        assert_eq!((editor.agent.wait(), editor.agent.stderr()), (signal.map_or(0, |_| 130), String::new()));
        assert_has(&editor.response(&id).to_string(), signal.map_or("cancelled", |_| "terminated"));
        assert!(!is_alive(pid));
    }
}

#[test]
fn an_editor_that_closes_stdout_ends_the_process() {
    let case = Case::new();
    let mut child = case.command(&["acp"]).spawn().unwrap();
    drop(child.stdout.take());
    eventually("the exit", || child.try_wait().unwrap().is_some());
    assert_ne!(child.wait().unwrap().code(), None);
}

#[test]
fn a_slow_editor_holds_the_turn_back_and_can_still_cancel_it() {
    let case = Case::new();
    let mut editor = Editor::start(&case, &[], json!({}));
    let piece = "x".repeat(8 << 10);
    case.model.script([Step { text: vec![piece.clone(); 1000], ..Step::default() }]);
    let id = editor.prompt("go");
    let journal = case.journal(editor.session.as_str().unwrap());
    case.model.wait_for_request(1);
    // The process is idle once it waits for us.
    let time_used =
        |editor: &Editor| std::fs::read_to_string(format!("/proc/{}/schedstat", editor.agent.pid())).unwrap();
    editor.agent.until(|frame| frame["params"]["update"]["sessionUpdate"] == "agent_message_chunk");
    let mut before = String::new();
    eventually("the turn to wait", || std::mem::replace(&mut before, time_used(&editor)) == before);
    editor.cancel();
    eventually("the interrupt", || std::fs::read_to_string(&journal).unwrap().contains("[Request interrupted"));
    assert_eq!(editor.response(&id)["result"]["stopReason"], "cancelled");
    assert!(editor.said("agent_message_chunk").len() < 500 * piece.len());
}
