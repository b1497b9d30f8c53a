//! Many sessions on one process.

use crate::support::*;

fn open(agent: &mut Agent, channel: &str, mut fields: Value) -> Value {
    fields["channel"] = channel.into();
    agent.control("initialize", fields)
}

fn result_on(agent: &mut Agent, channel: &str, prompt: &str) -> Value {
    agent.prompt_with(prompt, json!({"channel": channel}));
    agent.until(|frame| frame["type"] == "result" && frame["channel"] == channel)
}

fn descriptors(agent: &Agent) -> usize {
    // Only root can see these, since the process is private.
    std::fs::read_dir(format!("/proc/{}/fd", agent.pid())).map_or(0, Iterator::count)
}

#[test]
fn each_has_its_own_folder_variables_model_permissions_and_history() {
    let case = Case::new();
    let mut agent = case.start(&["--name", "default only"]);
    for (name, model, tools) in [("a", "claude-a", "Bash"), ("b", "claude-b", "Edit")] {
        let cwd = case.write(format!("../{name}/file"), name).parent().unwrap().to_owned();
        let options =
            json!({"env": {"WHO": name, "ANTHROPIC_API_KEY": format!("key-{name}")}, "allowed_tools": [tools]});
        assert_eq!(
            open(&mut agent, name, json!({"cwd": cwd, "model": model, "options": options}))["subtype"],
            "success"
        );
    }
    for (name, expected) in [("a", "\"aa\""), ("b", "was denied")] {
        case.model.script([bash("cat file; printenv WHO"), read("../a/file"), text("done")]);
        result_on(&mut agent, name, &format!("secret of {name}"));
        let request = case.model.last();
        assert_has(&request.raw, expected);
        assert_eq!(
            (request.raw.matches("secret of").count(), request.raw.contains("outside the workspace")),
            (1, name == "b")
        );
        assert_eq!(
            (&request.body["model"], request.headers["x-api-key"].to_str().unwrap()),
            (&json!(format!("claude-{name}")), &*format!("key-{name}"))
        );
    }
    assert!(agent.frames.iter().all(|frame| frame["channel"].is_string()));
    assert_lacks(&case.still_works(&mut agent), "secret of");
    assert_eq!(agent.frames.last().unwrap().get("channel"), None);
}

#[test]
fn one_that_stalls_floods_or_waits_for_approval_holds_up_no_other() {
    let case = Case::new();
    let mut agent = case.start(&[PARTIAL, "--permission-prompt-tool", "stdio", "--allowed-tools", "Bash"]);
    let flood = Step { text: vec!["x".repeat(1000); 100_000], ..Step::default() };
    for (number, (name, step)) in [
        ("stalled", Step::silent()),
        ("noisy", bash("cat /dev/zero")),
        ("asking", write("a", "x")),
        ("flooding", flood),
    ]
    .into_iter()
    .enumerate()
    {
        open(&mut agent, name, json!({}));
        case.model.script([step]);
        agent.prompt_with("go", json!({"channel": name}));
        case.model.wait_for_request(number + 1);
    }
    open(&mut agent, "quiet", json!({}));
    case.model.script([text("served")]);
    assert_eq!(result_on(&mut agent, "quiet", "go")["result"], "served");
    assert_eq!(agent.all("result").len(), 1);
    assert_eq!(agent.control("interrupt", json!({"channel": "stalled"}))["subtype"], "success");
    assert_eq!(agent.result()["channel"], "stalled");
    agent.control("close", json!({"channel": "quiet"}));
    assert_eq!((agent.wait(), agent.all("result").len()), (0, 5));
}

#[test]
fn ending_one_frees_its_processes_its_lock_and_its_name() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    let session = open(&mut agent, "a", json!({}))["response"]["session_id"].take();
    case.model.script([bash("sleep 300 & echo $! > pid"), text("remembered"), text("again")]);
    result_on(&mut agent, "a", "go");
    assert_eq!(open(&mut agent, "b", json!({"options": {"resume": session}}))["error_code"], "session_busy");
    // Sent together, with no wait for the end.
    agent.request("end_session", json!({"channel": "a"}));
    assert_eq!(open(&mut agent, "a", json!({"options": {"resume": session}}))["subtype"], "success");
    assert!(!is_alive(case.pid("pid")));
    result_on(&mut agent, "a", "go");
    assert_has(&case.model.last().raw, "remembered");
    agent.control("end_session", json!({"channel": "a"}));
    assert_eq!(result_on(&mut agent, "a", "go")["error_code"], "unknown_channel");
    assert_eq!(agent.control("interrupt", json!({"channel": "never"}))["error_code"], "unknown_channel");
}

#[test]
fn more_sessions_than_the_soft_descriptor_limit_work_and_leave_nothing_open() {
    let case = Case::new();
    case.model.otherwise(|_| text("fine"));
    let mut command = case.program("bash");
    command.args(["-c", "ulimit -Sn 256; exec \"$@\"", "-", env!("CARGO_BIN_EXE_helmline")]);
    let mut agent = Agent::spawn(command.args(PROCESS_MODE).args(SHELL));
    assert_eq!(case.tools(&mut agent, [bash("ulimit -Sn")])[0].ok(), "256");
    let before = descriptors(&agent);
    let names: Vec<String> = (0..300).map(|number| number.to_string()).collect();
    for name in &names {
        open(&mut agent, name, json!({}));
        assert_eq!(result_on(&mut agent, name, "go")["result"], "fine");
    }
    names.iter().for_each(|name| drop(agent.control("end_session", json!({"channel": name}))));
    assert!(descriptors(&agent) <= before + 10);
}

#[test]
fn past_the_limit_a_session_is_refused_until_one_ends() {
    let case = Case::new();
    let mut agent = case.start(&["--bare"]);
    for batch in 0..100 {
        let ids: Vec<String> = (0..100)
            .map(|number| agent.request("initialize", json!({"channel": format!("{batch}.{number}")})))
            .collect();
        ids.iter().for_each(|_| assert_eq!(agent.next().unwrap()["response"]["subtype"], "success"));
        agent.frames.clear();
    }
    assert_eq!(open(&mut agent, "extra", json!({}))["error_code"], "too_many_sessions");
    agent.control("end_session", json!({"channel": "0.0"}));
    assert_eq!(open(&mut agent, "extra", json!({}))["subtype"], "success");
}

#[test]
fn a_session_that_is_slow_to_assemble_holds_up_only_its_own_frames() {
    for is_stopped in [false, true] {
        let case = Case::new();
        let mut agent = case.start(&[]);
        open(&mut agent, "quick", json!({}));
        assert!(case.program("mkfifo").arg("pipe").status().unwrap().success());
        let pipe = case.work.join("pipe");
        agent.request("initialize", json!({"channel": "slow", "options": {"system_prompt_file": pipe}}));
        agent.prompt_with("go", json!({"channel": "slow"}));
        assert_eq!(agent.control("interrupt", json!({"channel": "quick"}))["subtype"], "success");
        if is_stopped {
            (0..1030).for_each(|_| agent.prompt_with("", json!({"channel": "slow"})));
            agent.signal(rustix::process::Signal::TERM);
            assert_eq!(agent.expect("control_response")["response"]["error_code"], "terminated");
            assert_fields(&agent.result(), json!({"channel": "slow", "error_code": "terminated"}));
        } else {
            case.model.script([text("done")]);
            agent.close_stdin();
            std::fs::write(pipe, "Late words.").unwrap();
            assert_fields(&agent.result(), json!({"channel": "slow", "result": "done"}));
            assert_has(&case.model.last().raw, "Late words.");
            assert_eq!(agent.wait(), 0);
        }
    }
}

#[test]
fn a_failed_initialize_can_be_mended_by_the_very_next_frame() {
    let case = Case::new();
    let mut agent = case.start(&[]);
    open(&mut agent, "first", json!({}));
    agent.request("initialize", json!({"channel": "a", "cwd": "/no/such"}));
    agent.request("initialize", json!({"channel": "a"}));
    case.model.script([text("done")]);
    assert_eq!(result_on(&mut agent, "a", "go")["result"], "done");
    assert_has(&open(&mut agent, "b", json!({"options": {"max_turns": "x"}})).to_string(), "options.max_turns");
}
