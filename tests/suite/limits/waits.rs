//! Time limits at their real length, in ms. The other party takes a fifth less than the limit, and then a fifth more.

use std::{io::Write, thread};

use super::*;

const SECOND: usize = 1000;
const MINUTE: usize = 60 * SECOND;

fn try_side_by_side(limits: &[Limit]) {
    thread::scope(|scope| {
        let tries = limits
            .iter()
            .flat_map(|limit| [4, 6].map(|fifths| scope.spawn(move || fault(limit, limit.1 * fifths / 5))));
        assert_none(Vec::from_iter(tries).into_iter().map(|running| running.join().unwrap()));
    });
}

fn pause(ms: usize) {
    thread::sleep(Duration::from_millis(ms as u64));
}

fn sleep(ms: usize) -> String {
    format!("sleep {}", ms as f64 / 1000.0)
}

/// All frames of a one-shot run, which may take longer than `PATIENCE`.
fn streamed(case: &Case, flags: &[&str], steps: impl IntoIterator<Item = Step>) -> String {
    case.model.script(steps);
    printed(case, &[&["-p", "go", "--output-format", "stream-json"], flags].concat(), "")
}

fn with_hook(event: &str, command: String) -> String {
    json!({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}).to_string()
}

fn with_late_stdin(case: &Case, flags: &[&str], ms: usize) -> String {
    let mut child = capped(case, flags).spawn().unwrap();
    pause(ms);
    let _ = child.stdin.take().unwrap().write_all(b"piped");
    format!("{:?}", child.wait_with_output().unwrap())
}

#[test]
#[ignore = "slow"]
#[rustfmt::skip]
fn up_to_two_minutes() {
    try_side_by_side(&[
        ("stdin, with a prompt", 3 * SECOND, ["done", "so it is ignored"], |case, ms| with_late_stdin(case, &["-p", "go"], ms)),
        ("stdin, with no prompt", 30 * SECOND, ["done", "no prompt"], |case, ms| with_late_stdin(case, &["-p"], ms)),
        ("a reader, after a signal", 2500, ["true", "false"], |case, ms| {
            case.model.script([Step { text: vec![filler(MIB)], ..bash("sleep 99") }]);
            let mut child = capped(case, &["-p", "go", "--output-format=stream-json", SHELL[0], SHELL[1]]).stdin(std::process::Stdio::null()).spawn().unwrap();
            case.model.wait_for_request(1);
            pause(SECOND);
            rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::TERM).unwrap();
            pause(ms);
            let stdout = std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
            child.wait().unwrap();
            stdout.contains("terminated").to_string()
        }),
        ("a SessionEnd hook", 1500, ["true", "false"], |case, ms| {
            streamed(case, &["--settings", &with_hook("SessionEnd", sleep(ms) + "; touch ended")], []);
            case.exists("ended").to_string()
        }),
        ("a command", 2 * MINUTE, ["value 42", "\"is_error\":true"], |case, ms| streamed(case, &SHELL, [bash(&(sleep(ms) + "; echo value $((6*7))"))])),
        ("WebFetch", MINUTE, ["arrived", "within 60 s"], |case, ms| {
            let (site, _runtime) = tools::site();
            streamed(case, &tools::FETCH, [call("WebFetch", json!({"url": format!("{site}/late/{ms}")}))])
        }),
        ("connecting to an MCP server", 30 * SECOND, ["mcp__s__echo", "within 30s"], |case, ms| {
            let real = crate::mcp::server(&[]);
            let args = json!(["-c", sleep(ms) + r#"; exec "$0" "$@""#, real["command"], real["args"][0], real["args"][1]]);
            streamed(case, &["--mcp-config", &json!({"mcpServers": {"s": {"command": "sh", "args": args}}}).to_string()], [])
        }),
        ("a request's head", 30 * SECOND, ["HTTP", "no response"], |case, ms| {
            let server = server::server(case, &[]);
            let mut socket = server::connect(&server);
            socket.write_all(b"GET /health HTTP/1.1\r\nhost: 127.0.0.1\r\n").unwrap();
            pause(ms);
            server::finish(socket, "\r\n", PATIENCE)
        }),
        ("a request's body", MINUTE, ["200", " 4"], |case, ms| {
            let (server, body) = (server::server(case, &[]), r#"{"name": "a", "message": "go"}"#);
            let mut socket = server::connect(&server);
            let (token, length) = (&server.token, body.len());
            write!(socket, "POST /call HTTP/1.1\r\nhost: 127.0.0.1\r\nauthorization: Bearer {token}\r\ncontent-length: {length}\r\n\r\n").unwrap();
            pause(ms);
            server::finish(socket, body, PATIENCE)
        }),
        ("an editor's answer about a file", 30 * SECOND, ["unsaved", "within 30 s"], |case, ms| {
            case.write("a", "saved");
            case.model.script([read("a")]);
            let mut editor = editors::editor(case, &[], crate::acp::editor::files(false));
            let prompt = editor.prompt("go");
            let question = editor.agent.until(|message| message["method"] == "fs/read_text_file");
            pause(ms);
            editor.agent.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"content": "unsaved"}}));
            editor.response(&prompt);
            case.model.last().body["messages"][2].to_string()
        }),
    ]);
}

#[test]
#[ignore = "slow"]
#[rustfmt::skip]
fn ten_minutes() {
    try_side_by_side(&[
        ("a hook", 10 * MINUTE, ["1\\tseen", "600"], |case, ms| {
            case.write("a", "seen");
            streamed(case, &["--settings", &with_hook("PreToolUse", sleep(ms))], [read("a")]);
            case.model.last().body["messages"][2]["content"][0]["content"].to_string()
        }),
        ("a wait in TaskOutput", 10 * MINUTE, ["\"running\":false", "\"running\":true"], |case, ms| {
            let mut agent = start(case, &SHELL);
            let task = crate::background::start_task(case, &mut agent, &sleep(ms));
            case.model.script([call("TaskOutput", json!({"task_id": task, "timeout": 60 * MINUTE}))]);
            agent.prompt("go");
            pause(ms.min(10 * MINUTE));
            agent.until(|frame| frame["tool_use_result"]["running"].is_boolean()).to_string()
        }),
        ("a git command", 10 * MINUTE, ["done", "10 minutes"], |_, ms| {
            let case = crate::worktrees::repository();
            crate::worktrees::executable(&case, ".git/hooks/post-checkout", &sleep(ms));
            streamed(&case, &["--trust", "--worktree"], [text("done")])
        }),
    ]);
}
