//! Flags and small subcommands that no other file tests.

use std::{fs::File, os::fd::OwnedFd, process::Command};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

use crate::{support::*, worktrees::sh};

/// Makes a terminal its stdin and stdout. That lasts until the result is dropped.
pub fn on_terminal(command: &mut Command) -> OwnedFd {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let terminal = openpt(flags).unwrap();
    unlockpt(&terminal).unwrap();
    let end = File::from(ioctl_tiocgptpeer(&terminal, flags).unwrap());
    command.env("TERM", "xterm").stdin(end.try_clone().unwrap()).stdout(end);
    terminal
}

#[test]
fn a_commands_name_reaches_the_model_only_after_p() {
    let case = Case::new();
    for (words, advice) in [
        (&["install"][..], "package manager"),
        (&["install", "latest"], "package manager"),
        (&["upgrade", "--force"], "package manager"),
        (&["setup-token"], "auth login"),
        (&["login"], "auth login"),
        (&["--ide"], "helmline acp"),
        (&["-p", "go", "--mcp-debug"], "--debug"),
        (&["call", "a", "hello", "--mcp-debug"], "--debug"),
        (&["-C", ".", "mcp", "list"], "write `helmline mcp` first"),
        (&["mcp", "serve"], "serve"),
        (&["doctor", "this code"], "this code"),
        (&["-c", "-r", "x", "-p", "go"], "not both"),
    ] {
        let run = case.run(words);
        assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{words:?}: {}", run.stderr);
        assert_has(&run.stderr, advice);
    }
    let definition = helmline::cli::definition();
    for name in definition.get_subcommands().map(|command| command.get_name()).chain(["plugins", "help"]) {
        let misplaced = run(case.command(&["--verbose", name]).env("HELMLINE_PRINT", "1"), b"");
        assert_has(&misplaced.stderr, &format!("write `helmline {name}` first"));
        assert_has(&case.run(&["help", name]).stdout, "Usage: helmline");
    }
    case.model.script([text("fine")]);
    assert_eq!((case.run(&["--print", "doctor"]).stdout.as_str(), case.model.count()), ("fine\n", 1));
}

#[test]
fn help_lists_the_commands_and_has_colour_unless_told_not_to() {
    let case = Case::new();
    let help = |flags: &[&str], no_color| {
        run(case.command(flags).arg("--help").env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color), b"").stdout
    };
    assert_has(&help(&[], ""), "\x1b[");
    assert_lacks(&help(&["--no-color"], ""), "\x1b[");
    let plain = help(&[], "1");
    ["Commands:", "doctor", "--worktree"].iter().for_each(|words| assert_has(&plain, words));
    ["\x1b[", "--ide", "--skip-onboarding"].iter().for_each(|words| assert_lacks(&plain, words));
}

#[test]
fn completions_complete_commands_and_flags() {
    let case = Case::new();
    case.write("completions", case.run(&["completions", "bash"]).stdout);
    let complete = |before: &str, word: &str| {
        let setup = format!("COMP_WORDS=({before} {word}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))");
        let previous = before.rsplit(' ').next().unwrap();
        sh(
            &case,
            &format!("set +e; . ./completions; {setup}; _helmline helmline {word} {previous}; echo ${{COMPREPLY[*]}}"),
        )
    };
    assert_eq!(complete("helmline", "doc"), "doctor\n");
    assert_eq!(complete("helmline", "--workt"), "--worktree\n");
    assert_eq!(complete("helmline", "--id"), "--idle-timeout\n");
    assert_eq!(complete("helmline mcp add", "--hea"), "--header\n");
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert_has(&case.run(&["completions", shell]).stdout, "from-pr");
    }
    assert_eq!(case.run(&["completions", "csh"]).code, 2);
}

#[test]
fn agents_lists_what_agent_accepts() {
    let case = Case::new();
    case.write(
        ".claude/agents/tester.md",
        "---\ndescription: \"Runs \\e[2Jtests\"\nmodel: haiku\ntools: Read\n---\nTest.",
    );
    let listed =
        case.run(&["agents", "--agents", r#"{"given": {"description": "From a flag", "prompt": "x"}}"#]).stdout;
    let lines: Vec<String> = listed.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for line in ["given inherit all From a flag", "tester (not trusted) haiku Read Runs \\u{1b}[2Jtests"] {
        assert!(lines.contains(&line.into()), "{listed}");
    }
    assert_has(&listed, "Explore");
    assert_lacks(&case.run(&["agents", "--bare"]).stdout, "tester");
}

#[test]
fn auto_mode_shows_the_rules_and_what_the_judge_is_told() {
    let case = Case::new();
    case.write(".claude/settings.json", r#"{"permissions": {"deny": ["Bash(rm *)"], "allow": ["Bash(curl *)"]}}"#);
    let shown = case.run(&["auto-mode"]).stdout;
    ["Bash(rm *)", "settings.json:1", MODEL].iter().for_each(|words| assert_has(&shown, words));
    assert_lacks(&shown, "curl");
    case.model.script([bash("touch a"), text("ALLOW"), text("done")]);
    assert_eq!(case.run(&["-p", "go", "--permission-mode", "auto"]).code, 0);
    assert_has(&shown, case.model.seen()[1].body["system"][0]["text"].as_str().unwrap());
}

#[test]
fn max_parallel_tools_holds_back_the_next_call() {
    for (flags, started) in [(&["--max-parallel-tools", "2"][..], 2), (&[], 4)] {
        let case = Case::new();
        let delegate = || call("Agent", json!({"description": "look", "prompt": "look"}));
        case.model.script([calls((0..5).map(|_| delegate()))]);
        case.model.otherwise(|_| Step::silent());
        let mut agent = case.start(flags);
        agent.prompt("go");
        case.model.wait_for_request(1 + started);
        agent.request("interrupt", json!({}));
        agent.result();
        assert_eq!(agent.all("task_started").len(), started);
    }
}

#[test]
fn other_spellings_of_modes_tools_and_flags() {
    let case = Case::new();
    case.model.otherwise(|_| text("fine"));
    let init = |flags: &[&str]| {
        let run = case.run(&[&["-p", "go", "--output-format", "stream-json"], flags].concat());
        check_frame(run.stdout.lines().next().unwrap())
    };
    for (spelling, mode) in [("standard", "default"), ("bypass_permissions", "bypassPermissions")] {
        assert_eq!(init(&["--permission-mode", spelling])["permissionMode"], mode);
    }
    let tools = ["--tools", "Read,Write,Edit,Bash", "--disallowed-tools", "read_file,WRITE_FILE,edit_file"];
    assert_eq!(init(&tools)["tools"], json!(["Bash"]));
    assert_eq!(init(&["--tools", "default", "--no-computer-use"])["tools"], init(&[])["tools"]);
    assert_eq!(init(&["--workdir", "../home"])["cwd"], json!(case.home));
    assert_eq!(case.run(&["-p", "go", "--provider", "minimax"]).stdout, "fine\n");
    assert_has(&case.run(&["-p", "go", "-d"]).stderr, "request");
    assert_eq!(case.run(&["-p", "go", "--debug=helmline::store=error"]).stderr, "");
}

#[test]
fn allowed_tools_in_bypass_says_that_it_does_not_restrict() {
    let case = Case::new();
    case.model.otherwise(|_| text("fine"));
    let flags = ["-p", "go", "--dangerously-skip-permissions", "--allowed-tools", "Read"];
    assert_has(&case.run(&flags).stderr, "to restrict, use --tools");
    assert_eq!(case.run(&[&flags[..], &["-q"]].concat()).stderr, "");
}

#[test]
fn p_on_a_terminal_needs_a_prompt() {
    let case = Case::new();
    let mut command = case.command(&["-p"]);
    let _terminal = on_terminal(&mut command);
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_has(str::from_utf8(&output.stderr).unwrap(), "no prompt");
}

#[test]
fn the_server_listens_on_the_host_that_a_flag_or_variable_names() {
    let case = Case::new();
    let mut server = Agent::spawn(case.command(&["server", "--host", "127.0.0.2"]).env("HELMLINE_PORT", "0"));
    server.check = |line| serde_json::from_str(line).unwrap();
    let url = server.next().unwrap()["url"].take();
    assert_has(url.as_str().unwrap(), "http://127.0.0.2:");
    assert!(!url.as_str().unwrap().ends_with(":8000"));
}

#[test]
fn a_flag_that_would_do_nothing_is_refused() {
    let case = Case::new();
    for (words, cause) in [
        ("acp --session-mirror", "--session-mirror"),
        ("-p go --forward-subagent-text", "--forward-subagent-text"),
        ("server --approvals --permission-prompts none", "not both"),
        ("status a --max-turns 3", "--max-turns has no effect"),
    ] {
        let run = case.run(&words.split(' ').collect::<Vec<_>>());
        assert_ne!(run.code, 0);
        assert_has(&(run.stdout + &run.stderr), cause);
    }
}
