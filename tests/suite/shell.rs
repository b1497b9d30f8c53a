//! The Bash tool.

use crate::support::*;

#[test]
fn output_exit_codes_and_the_working_folder() {
    let case = Case::new();
    case.write("sub dir/a", "");
    let commands = [
        "echo out; echo err >&2; exit 3",
        "true",
        "cd 'sub dir' && X=1; false",
        "ls; echo \"[$X]\"",
        "rm -r \"$PWD\"",
        "ls",
        "pwd",
    ];
    let [failed, silent, moved, carried, _, gone, back] = case.tools(&mut case.start(&SHELL), commands.map(bash));
    failed.failed_with("Exit code 3\nout\nerr");
    assert_has(&case.model.last().raw, "(no output)");
    silent.ok();
    moved.failed_with("The working folder is now");
    assert_eq!(carried.ok(), "a\n[]");
    gone.failed_with("is gone");
    assert_eq!(back.ok(), case.work.to_str().unwrap());
}

#[test]
fn a_command_gets_no_stdin_no_terminal_and_no_editor() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    let commit = "git init -q && git -c user.name=a -c user.email=a@example.com commit --allow-empty";
    case.model.script([bash("cat; echo read all"), bash("cat /dev/tty"), bash(commit), text("done")]);
    agent.prompt("go");
    agent.expect("assistant");
    agent.send(json!({"type": "keep_alive"}));
    agent.request("set_model", json!({"model": "opus"}));
    agent.finish();
    let told: Vec<Told> = agent.frames.iter().filter_map(Told::in_frame).collect();
    assert_eq!(told[0].ok(), "read all");
    told[1].failed_with("/dev/tty");
    told[2].failed_with("empty commit message");
    assert_eq!(agent.all("control_response").len(), 1);
}

#[test]
fn a_flood_keeps_its_head_and_tail_in_bounded_memory() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    case.still_works(&mut agent);
    let before = agent.memory_mb("VmHWM");
    let [told] = case.tools(&mut agent, [bash("printf first; head -c 500000000 /dev/zero | tr '\\0' x; printf last")]);
    assert!(told.ok().starts_with("firstxxx") && told.ok().ends_with("xxxlast") && told.ok().len() < 31_000);
    assert_has(told.ok(), "[499970009 bytes cut here");
    assert!(agent.memory_mb("VmHWM") - before < 50);
    case.model.script([bash("echo $$ > pid; cat /dev/zero")]);
    agent.prompt("go");
    case.pid("pid");
    agent.interrupt();
    assert_eq!(agent.result()["error_code"], "interrupted");
}

#[test]
fn our_credentials_reach_no_command_frame_or_journal_unless_passed_on() {
    let case = Case::new();
    let session = new_id();
    case.write(".env", format!("KEY={KEY}\nMODE=dev\n"));
    let mut agent = case.start(&[&SHELL[..], &EDITS, &["--session-id", &session]].concat());
    let overwrite = write(".env", "KEY=[credential hidden]\nMODE=prod\n");
    let [env, file, overwritten, edited] =
        case.tools(&mut agent, [bash("env"), read(".env"), overwrite, edit(".env", "dev", "prod")]);
    assert_has(env.ok(), "PATH=");
    assert_lacks(env.ok(), "API_KEY");
    assert_has(file.ok(), "KEY=[credential hidden]");
    overwritten.failed_with("placeholder");
    edited.ok();
    assert_eq!(case.read(".env"), format!("KEY={KEY}\nMODE=prod\n"));
    let [cut] = case.tools(&mut agent, [bash("head -c 25 .env")]);
    assert_eq!(cut.ok(), "KEY=[credential hidden]");
    case.model.script([text("fine")]);
    agent.prompt(format!("my key is {KEY}"));
    agent.result();
    assert_lacks(&json!(agent.frames).to_string(), KEY);
    assert_lacks(&std::fs::read_to_string(case.journal(&session)).unwrap(), KEY);

    let mut agent = case.start(&["--allowed-tools", "Bash", "--pass-env", "ANTHROPIC_API_KEY"]);
    let [passed] = case.tools(&mut agent, [bash("echo $ANTHROPIC_API_KEY$OPENAI_API_KEY")]);
    assert_eq!(passed.ok(), KEY);
}

#[test]
fn a_command_that_cannot_run_says_why() {
    let case = Case::new();
    let long = format!("echo {}", "x".repeat(200_000));
    let [empty, long, dashed] = case.tools(&mut case.start(&SHELL), [bash(" "), bash(&long), bash("--version")]);
    empty.failed_with("empty");
    long.failed_with("120 KiB");
    dashed.failed_with("command not found");
    let mut agent = Agent::spawn(case.command(&PROCESS_MODE).args(SHELL).env("PATH", "/nowhere"));
    let [no_bash] = case.tools(&mut agent, [bash("true")]);
    no_bash.failed_with("cannot start bash");
}
