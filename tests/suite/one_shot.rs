//! One-shot mode and the command line.

use crate::support::*;

fn last_prompt(case: &Case) -> Value {
    case.model.last().body["messages"][0]["content"][1]["text"].take()
}

#[test]
fn each_output_format() {
    let case = Case::new();
    case.model.otherwise(|_| text("the answer"));
    let plain = case.run(&["-p", "go"]);
    assert_eq!((plain.code, plain.stdout.as_str(), plain.stderr.as_str()), (0, "the answer\n", ""));
    assert_eq!(check_frame(&case.run(&["-p", "go", "--output-format=json"]).stdout)["result"], "the answer");
    let stream = case.run(&["-p", "go", "--output-format", "stream-json", "--verbose"]);
    let kinds: Vec<Value> = stream.stdout.lines().map(|line| check_frame(line)["type"].take()).collect();
    assert_eq!((kinds, stream.stderr.as_str()), (vec!["system".into(), "assistant".into(), "result".into()], ""));
}

#[test]
fn progress_and_warnings_go_to_stderr_as_asked() {
    let case = Case::new();
    for (flag, retry, progress) in [("--quiet", false, false), ("-p", true, false), ("--verbose", true, true)] {
        case.model.script([status(529, "busy"), read("notes.txt"), text("done")]);
        let run = case.run(&[flag, "go"]);
        assert_eq!(run.stdout, "done\n");
        assert_eq!((run.stderr.contains("retry 1 of 8"), run.stderr.contains("Read \"notes.txt\"")), (retry, progress));
    }
}

#[test]
fn stdin_is_the_prompt_or_is_added_to_it() {
    let case = Case::new();
    case.model.otherwise(|_| text("fine"));
    for (flags, expected) in [
        (&[][..], "piped"),
        (&["--prompt", "-"], "piped"),
        (&["-p", "explain"], "explain\n\npiped"),
        (&["--prompt", "- a list"], "- a list\n\npiped"),
    ] {
        assert_eq!(run(&mut case.command(flags), "\u{feff}piped".as_bytes()).code, 0);
        assert_eq!(last_prompt(&case), expected);
    }
}

#[test]
fn an_open_silent_stdin_does_not_hang_a_run() {
    let case = Case::new();
    case.model.script([text("fine")]);
    let mut child = case.command(&["-p", "go"]).spawn().unwrap();
    let _open = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stdout.as_slice()), (Some(0), &b"fine\n"[..]));
    assert_has(str::from_utf8(&output.stderr).unwrap(), "nothing came on stdin");
}

#[test]
fn usage_errors_exit_2_and_name_the_cause() {
    let case = Case::new();
    for (flags, cause) in [
        (&["-p"][..], "no prompt"),
        (&["--no-such-flag"], "--no-such-flag"),
        (&["-v", "go"], "--version"),
        (&["--input-format", "stream-json"], "--output-format"),
        (&[&PROCESS_MODE[..], &["go"]].concat(), "frames on stdin"),
        (&["go", "--max-turns", "0"], "--max-turns"),
        (&["go", "--timeout=-1"], "--timeout"),
        (&["go", "--permission-mode", "yolo"], "acceptEdits"),
        (&["go", "--provider", "acme"], "anthropic, openai"),
        (&["go", "--base-url", "localhost:8080"], "http://"),
        (&["go", "-C", "missing"], "missing"),
        (&["go", "--session-id", "abc"], "--session-id"),
        (&["go", "--system-prompt-file", "missing"], "missing"),
        (&["go", "--allowed-tools", "Bash(oops"], "Bash(oops"),
        (&["--disallowed-tools", "Bash", "Edti"], "Edti"),
        (&["go", PARTIAL], "stream-json"),
        (&["update"], "package manager"),
        (&["go", "--permission-mode", "plan", "--dangerously-skip-permissions"], "contradicts"),
    ] {
        let run = case.run(flags);
        assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{flags:?}: {}", run.stderr);
        assert_has(&run.stderr, cause);
    }
}

#[test]
fn no_key_exits_3_and_no_server_exits_6() {
    let case = Case::new();
    let keyless = run(case.command(&["-p", "go"]).env("ANTHROPIC_API_KEY", "").env_remove("OPENAI_API_KEY"), b"");
    assert_eq!((keyless.code, case.model.count()), (3, 0));
    assert_has(&keyless.stderr, "set ANTHROPIC_API_KEY");
    // Bound but not listening, so the port is ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let offline = case.run(&["-p", "go", "--max-retries", "0", "--base-url", &format!("http://me:hunter2@{address}")]);
    assert_eq!(offline.code, 6);
    assert_has(&offline.stderr, &format!("cannot reach http://{address}: Connection refused"));
}

#[test]
fn work_that_was_denied_exits_4_and_names_the_flag() {
    let case = Case::new();
    for (steps, code, flag) in [
        (vec![write("a", "x"), read("a")], 4, "--permission-mode acceptEdits"),
        (vec![bash("make")], 4, "--allowed-tools"),
        (vec![bash("make"), read("a")], 0, ""),
    ] {
        case.model.script(steps.into_iter().chain([text("tried")]));
        let run = case.run(&["-p", "go"]);
        assert_eq!((run.code, run.stdout.as_str()), (code, "tried\n"));
        assert_has(&run.stderr, flag);
    }
}

#[test]
fn a_limit_exits_8_with_the_partial_answer() {
    let case = Case::new();
    case.model.script([Step { calls: read("a").calls, ..text("so far") }]);
    let run = case.run(&["-p", "go", "--max-turns", "1"]);
    assert_eq!((run.code, run.stdout.as_str()), (8, "so far\n"));
}

#[test]
fn a_signal_exits_130_with_a_result() {
    let case = Case::new();
    case.model.script([Step::silent()]);
    let mut agent = Agent::spawn(&mut case.command(&["-p", "go", "--output-format", "json"]));
    agent.close_stdin();
    case.model.wait_for_request(1);
    agent.signal(rustix::process::Signal::INT);
    assert_eq!((agent.result()["error_code"].take(), agent.wait()), ("terminated".into(), 130));
}

#[test]
fn a_list_takes_further_tools_and_leaves_the_prompt() {
    let case = Case::new();
    case.model.otherwise(|_| text("fine"));
    for (flags, prompt, tools) in [
        (&["--disallowed-tools", "Bash", "Write", "review this"][..], "review this", 8),
        (&["--tools", "Read,Grep", "Write tests"], "Write tests", 2),
        (&["--tools=Read Grep", "--tools", "Bash", "hello"], "hello", 3),
        (&["--tools", "Read", "--", "Edit"], "Edit", 1),
    ] {
        assert_eq!(case.run(flags).code, 0, "{flags:?}");
        assert_eq!(
            (last_prompt(&case), case.model.last().body["tools"].as_array().unwrap().len()),
            (prompt.into(), tools)
        );
    }
}

#[test]
fn a_flag_beats_its_variable() {
    let case = Case::new();
    case.model.otherwise(|_| text("fine"));
    case.write("prompt.txt", "from the file");
    let variables = [
        ("HELMLINE_MODEL", "opus"),
        ("HELMLINE_OUTPUT_FORMAT", "stream-json"),
        ("HELMLINE_DANGEROUSLY_SKIP_PERMISSIONS", "1"),
        ("HELMLINE_SYSTEM_PROMPT_FILE", "prompt.txt"),
        ("HELMLINE_MAX_TURNS", ""),
    ];
    let init =
        |flags: &[&str]| check_frame(run(case.command(flags).envs(variables), b"go").stdout.lines().next().unwrap());
    assert_fields(&init(&[]), json!({"model": "claude-opus-5-6", "permissionMode": "bypassPermissions"}));
    assert_eq!(case.model.last().body["system"][0]["text"], "from the file");
    let flagged = init(&["-m", "haiku", "--permission-mode", "manual", "--system-prompt", "from the flag"]);
    assert_fields(&flagged, json!({"model": "claude-haiku-5-5", "permissionMode": "default"}));
    assert_eq!(case.model.last().body["system"][0]["text"], "from the flag");
}

#[test]
fn version_help_and_the_debug_file() {
    let case = Case::new();
    for flag in ["-v", "-V", "--version"] {
        assert_eq!(case.run(&[flag]).stdout, format!("{} (helmline)\n", env!("CARGO_PKG_VERSION")));
    }
    let help = case.run(&["--help"]).stdout;
    ["Output:", "Model:", "Limits:", "Permissions:", "--allowedTools"]
        .iter()
        .for_each(|words| assert_has(&help, words));
    case.model.script([text("fine")]);
    assert_eq!(case.run(&["go", "--debug-file", "log", "--no-chrome", "--skip-onboarding"]).stderr, "");
    assert_has(&case.read("log"), "request");
}
