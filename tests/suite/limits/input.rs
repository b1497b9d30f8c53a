//! What a host or a user sends.

use std::io::Write;

use super::*;

const PROMPT: [&str; 2] = ["-p", "go"];

fn with_file(case: &Case, flag: &str, contents: String) -> String {
    case.write("file", contents);
    printed(case, &["-p", "go", "--context-window=9000000", flag, "file"], "")
}

#[test]
#[rustfmt::skip]
fn names_and_files() {
    try_both_sides(&[
        ("a channel's name", 256, ["success", "at most 256 bytes"], |case, size| {
            start(case, &[]).control("initialize", json!({"channel": filler(size)})).to_string()
        }),
        ("a session's name", 256, ["done", "1 to 256 bytes"], |case, size| {
            printed(case, &["-p", "go", "--name", &filler(size)], "")
        }),
        ("a settings file", 4 * MIB, ["done", "limit of 4 MiB"], |case, size| {
            with_file(case, "--settings", sized(r#"{"$schema": "@"}"#, size))
        }),
        ("a system prompt's file", 4 * MIB, ["done", "limit of 4 MiB"], |case, size| {
            with_file(case, "--system-prompt-file", " ".repeat(size))
        }),
        ("an instruction file", 256 * KIB, ["done", "limit of 256 KiB"], |case, size| {
            case.write("AGENTS.md", filler(size));
            printed(case, &PROMPT, "")
        }),
        ("instruction files", 64, ["done", "over 64 instruction files"], |case, count| {
            (0..count).for_each(|number| drop(case.write(format!(".claude/rules/{number}.md"), number.to_string())));
            printed(case, &PROMPT, "")
        }),
        ("a key to store", 16 * KIB, ["exit 0", "limit of 16 KiB"], |case, size| {
            printed(case, &["auth", "login", "--provider=anthropic"], &filler(size))
        }),
    ]);
}

#[test]
#[ignore = "slow"]
#[rustfmt::skip]
fn large_input() {
    try_both_sides(&[
        ("a line", 64 * MIB, ["success", "line_too_long"], |case, size| {
            let frame = r#"{"type": "control_request", "request_id": "1", "request": {"subtype": "interrupt"}, "pad": "@"}"#;
            printed(case, &PROCESS_MODE, &(sized(frame, size) + "\n"))
        }),
        ("a piped prompt", 64 * MIB, ["done", "limit of 64 MiB"], |case, size| printed(case, &PROMPT, &" ".repeat(size))),
        ("waiting prompts", 256 * MIB, ["session_ended", "queue_full"], |case, size| {
            let mut agent = start(case, &[]);
            case.model.script([Step::silent()]);
            agent.prompt("go");
            case.model.wait_for_request(1);
            (0..8).for_each(|part| agent.prompt(filler((size + part) / 8)));
            agent.control("close", json!({}));
            json!(agent.all("result")).to_string()
        }),
        ("a replay file", 256 * MIB, ["replayed", "limit of 256 MiB"], |case, size| {
            let reply = r#"{"text": "replayed"}"#;
            with_file(case, "--replay", reply.to_owned() + &" ".repeat(size - reply.len()))
        }),
        ("a message for call", 64 * MIB, ["done", "limit of 64 MiB"], |case, size| {
            printed(case, &["call", "a", "-", "--context-window=99000000"], &filler(size))
        }),
    ]);
}

/// Sends requests whose refusals take 1 MiB each, and reads none. Says whether stdin is read after them.
fn after_unread_refusals(case: &Case, flags: &[&str], request: &str, count: usize) -> String {
    let mut child = capped(case, flags).spawn().unwrap();
    let (mut stdin, line) = (child.stdin.take().unwrap(), sized(request, MIB) + "\n");
    let (done, written) = std::sync::mpsc::channel();
    // More than is read ahead, and none has an answer.
    let padding = (sized(r#"{"type": "keep_alive", "jsonrpc": "2.0", "method": "@"}"#, 16 * KIB) + "\n").repeat(64);
    std::thread::spawn(move || done.send(stdin.write_all((line.repeat(count) + &padding).as_bytes()).is_ok()));
    let outcome = written.recv_timeout(PATIENCE / 2).map_or("waits", |_| "taken");
    child.kill().and_then(|()| child.wait()).unwrap();
    outcome.into()
}

#[test]
#[ignore = "slow"]
#[rustfmt::skip]
fn unread_output() {
    try_both_sides(&[
        ("replies, in steps of 2 MiB", 7, ["taken", "waits"], |case, count| {
            let request = r#"{"type": "control_request", "request_id": "@", "request": {"subtype": "odd"}}"#;
            after_unread_refusals(case, &PROCESS_MODE, request, 2 * count + 1)
        }),
        ("an editor's, in steps of 8 MiB", 7, ["taken", "waits"], |case, count| {
            after_unread_refusals(case, &["acp"], r#"{"jsonrpc": "2.0", "id": "@", "method": "odd"}"#, 8 * count + 7)
        }),
    ]);
}
