//! `helmline acp`.

use super::*;
use crate::acp::editor::Editor;

pub fn editor(case: &Case, flags: &[&str], capabilities: Value) -> Editor {
    let mut editor = Editor::spawn(capped(case, &["acp"]).args(flags), capabilities);
    editor.open(json!({"cwd": case.work, "mcpServers": []}));
    editor
}

#[test]
#[rustfmt::skip]
fn requests_and_cards() {
    try_both_sides(&[
        ("open requests", 1024, ["cancelled", "1,024 requests"], |case, count| {
            case.model.otherwise(|_| Step::silent());
            let mut editor = editor(case, &[], json!({}));
            let last = (0..count).fold(String::new(), |_, _| editor.prompt("go"));
            editor.cancel();
            editor.response(&last).to_string()
        }),
        ("a card's output", 32 * KIB, ["xx", "left out"], |case, size| {
            case.write("reply", json!({"content": [{"type": "text", "text": filler(size)}]}).to_string());
            let servers = json!({"mcpServers": {"s": crate::mcp::server(&[])}}).to_string();
            let mut editor = editor(case, &["--mcp-config", &servers, "--allowed-tools", "mcp__s"], json!({}));
            editor.turn(case, [call("mcp__s__raw", json!({"file": "reply"}))]);
            editor.cards()[0].to_string()
        }),
    ]);
}

#[test]
#[ignore = "slow"]
fn sessions() {
    try_both_sides(&[("open sessions", 1000, ["sessionId", "1,000 sessions are open"], |case, count| {
        let mut editor = editor(case, &["--bare"], json!({}));
        let setup = json!({"cwd": case.work, "mcpServers": []});
        (1..count).fold(Value::Null, |_, _| editor.call("session/new", setup.clone())).to_string()
    })]);
}
