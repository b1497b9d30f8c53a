//! Commands in the background.

use crate::support::*;

/// The shell ends at once, and leaves a child in a session of its own that ignores SIGTERM.
const DAEMON: &str = r#"setsid bash -c 'trap "" TERM; echo listening; echo $$ > pid; while :; do sleep 1; done' &"#;

pub fn start_task(case: &Case, agent: &mut Agent, command: &str) -> Value {
    let [told] = case.tools(agent, [call("Bash", json!({"command": command, "run_in_background": true}))]);
    let started = (*agent.all("task_started").last().unwrap()).clone();
    assert_eq!(started["tool_use_id"], told.frame["message"]["content"][0]["tool_use_id"]);
    assert_has(told.ok(), started["task_id"].as_str().unwrap());
    started["task_id"].clone()
}

#[test]
fn output_is_read_in_pieces_and_the_end_is_announced_to_host_and_model() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    let id = start_task(
        &case,
        &mut agent,
        "echo first; echo $$ > pid; until [ -e go ]; do sleep 0.01; done; echo second >&2; exit 3",
    );
    let mut output = String::new();
    eventually("the first line", || {
        output = case.tools(&mut agent, [call("TaskOutput", json!({"task_id": id, "block": false}))])[0].ok().into();
        output.contains("first")
    });
    assert_has(&output, "is running");
    case.write("go", "");
    assert_eq!(agent.expect("task_updated")["patch"]["status"], "failed");
    let ended = agent.expect("task_notification");
    assert_fields(&ended, json!({"task_id": id, "status": "failed"}));
    let log = ended["output_file"].as_str().unwrap();
    let [rest, file, unknown] = case.tools(
        &mut agent,
        [call("TaskOutput", json!({"task_id": id})), read(log), call("TaskOutput", json!({"task_id": "x"}))],
    );
    assert!(rest.ok().ends_with("ended with exit code 3.\nsecond\n"));
    assert_eq!(file.ok(), "1\tfirst\n2\tsecond\n");
    unknown.failed_with(id.as_str().unwrap());
    assert_eq!(case.model.last().raw.matches("Background task").count(), 1);
    agent.finish();
    assert!(!std::path::Path::new(log).parent().unwrap().exists());
}

#[test]
fn the_model_can_stop_a_task_that_called_setsid() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    let id = start_task(&case, &mut agent, DAEMON);
    let pid = case.pid("pid");
    let [stopped] = case.tools(&mut agent, [call("TaskStop", json!({"task_id": id}))]);
    assert!(stopped.ok().ends_with("was stopped.\nlistening\n") && !is_alive(pid));
}

#[test]
fn the_host_can_stop_it_and_an_interrupt_does_not() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    let id = start_task(&case, &mut agent, DAEMON);
    let pid = case.pid("pid");
    case.model.script([call("TaskOutput", json!({"task_id": id, "timeout": 600_000}))]);
    agent.prompt("wait for it");
    agent.expect("assistant");
    agent.interrupt();
    agent.result();
    assert!(is_alive(pid));
    assert_eq!(agent.control("stop_task", json!({"task_id": id}))["subtype"], "success");
    assert!(!is_alive(pid));
    assert_eq!(
        (&agent.all("task_updated")[0]["patch"]["status"], &agent.all("task_notification")[0]["status"]),
        (&json!("killed"), &json!("stopped"))
    );
    assert_eq!(agent.control("stop_task", json!({"task_id": "unknown"}))["subtype"], "success");
}

#[test]
fn it_ends_with_its_session_and_with_the_agent() {
    for end in [Agent::finish, Agent::kill] {
        let case = Case::new();
        let mut agent = Agent::spawn(case.command(&PROCESS_MODE).args(SHELL).env("TMPDIR", &case.root));
        start_task(&case, &mut agent, DAEMON);
        let pid = case.pid("pid");
        end(&mut agent);
        eventually("the task to end", || !is_alive(pid));
        assert_eq!(case.model.count(), 2);
    }
}

#[test]
fn an_endless_printer_is_bounded_and_a_timeout_ends_it() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    case.tools(&mut agent, [call("Bash", json!({"command": "yes", "run_in_background": true, "timeout": 1500}))]);
    let ended =
        agent.all("task_notification").first().copied().cloned().unwrap_or_else(|| agent.expect("task_notification"));
    assert_has(ended["summary"].as_str().unwrap(), "timeout");
    assert!(std::fs::metadata(ended["output_file"].as_str().unwrap()).unwrap().len() < 17 << 20);
    assert!(case.tools(&mut agent, [call("TaskOutput", json!({"task_id": ended["task_id"]}))])[0].ok().len() < 31_000);
    agent.finish();
}
