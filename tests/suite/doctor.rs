//! `helmline doctor`.

use crate::{mcp, support::*};

/// Every line that is not `ok` must be followed by its fix.
#[track_caller]
fn report(run: Run, code: i32) -> String {
    assert_eq!((run.code, run.stderr.as_str()), (code, ""), "{}", run.stdout);
    let lines: Vec<&str> = run.stdout.lines().collect();
    for (at, _) in lines.iter().enumerate().filter(|(_, line)| line.starts_with("FAIL") || line.starts_with("warn")) {
        assert_has(lines[at + 1], "fix: ");
    }
    assert_lacks(&run.stdout, KEY);
    run.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_healthy_setup_passes_with_one_request_for_the_list_of_models() {
    for api in APIS {
        let case = Case::new();
        case.write(case.home.join(".helmline/mcp.json"), json!({"mine": mcp::server(&[])}).to_string());
        case.model.script([Step::raw("{}")]);
        let report = report(case.run(&[&["doctor"], api].concat()), 0);
        for subject in ["config", "home", "shell", "sandbox", "store", "key", "endpoint", "mcp mine connects"] {
            assert_has(&report, &format!("ok {subject}"));
        }
        assert_eq!((case.model.count(), case.model.last().path.as_str()), (1, "/v1/models"));
    }
}

#[test]
fn nothing_of_an_untrusted_repository_runs_and_no_hook_at_all() {
    let case = Case::new();
    case.model.otherwise(|_| Step::raw("{}"));
    case.write(".mcp.json", json!({"theirs": {"command": "touch", "args": ["server-ran"]}}).to_string());
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": "touch hook-ran"}]}]});
    case.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    assert_has(&report(case.run(&["doctor"]), 0), "pass --trust");
    assert!(!case.exists("server-ran"));
    assert_has(&report(case.run(&["doctor", "--trust"]), 1), "FAIL mcp theirs");
    assert_eq!((case.exists("server-ran"), case.exists("hook-ran")), (true, false));
}

#[test]
fn each_fault_is_named_with_its_fix() {
    let case = Case::new();
    for (answer, code, words) in [(401, 1, "refuses the key"), (404, 0, "untried"), (503, 1, "try again later")] {
        case.model.script([status(answer, KEY)]);
        assert_has(&report(case.run(&["doctor"]), code), words);
    }
    case.model.otherwise(|_| Step::raw("{}"));
    let with = |variable: &str, value: &str| report(run(case.command(&["doctor"]).env(variable, value), b""), 1);
    assert_has(&with("ANTHROPIC_API_KEY", ""), "fix: set ANTHROPIC_API_KEY");
    assert_has(&with("PATH", "/nowhere"), "FAIL shell");
    assert_has(&with("HELMLINE_HOME", case.write("file", "").to_str().unwrap()), "FAIL home");
    // Bound but not listening, so the port is ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = format!("me:hunter2@{}", socket.local_addr().unwrap());
    let server = json!({"loud": {"command": "sh", "args": ["-c", "echo bad $T >&2"], "env": {"T": "hunter2"}}});
    for (variable, value, words) in [
        ("ANTHROPIC_BASE_URL", format!("http://{closed}"), "FAIL endpoint cannot reach"),
        ("HELMLINE_SESSION_STORE", format!("postgres://{closed}/db"), "FAIL store"),
        ("HELMLINE_MCP_CONFIG", server.to_string(), "FAIL mcp loud"),
        ("HELMLINE_SETTINGS", r#"{"env": "hunter2"}"#.into(), "FAIL config --settings:1"),
    ] {
        let report = with(variable, &value);
        assert_has(&report, words);
        assert_lacks(&report, "hunter2");
    }
}
