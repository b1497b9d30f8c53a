//! The audit log.

use crate::support::*;

#[test]
fn each_decision_on_a_call_with_effects_is_recorded_before_it_runs() {
    let case = Case::new();
    let mut agent =
        case.start(&[&ASK[..], &["--allowed-tools", "Bash(grep *)", "--disallowed-tools", "Bash(rm *)"]].concat());
    case.model.script([
        read("a"),
        bash("grep -c own-marker ~/.helmline/audit/*"),
        bash(&format!("rm {KEY}")),
        write("a", "contents"),
        text("done"),
    ]);
    agent.prompt("go");
    let question = agent.expect("control_request");
    agent.answer(&question, json!({"behavior": "allow"}));
    let session = agent.result()["session_id"].take();
    assert_eq!(Told::in_frame(agent.all("user")[1]).unwrap().ok(), "1");
    let files = case.home.join(".helmline/audit").read_dir().unwrap();
    let log: String = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let records: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(records.len(), 3);
    let reason = "the rule Bash(grep *) (--allowed-tools) allows it";
    assert_fields(
        &records[0],
        json!({"session_id": session, "tool": "Bash", "decision": "allow", "by": "rule", "reason": reason}),
    );
    assert_fields(
        &records[1],
        json!({"subject": "rm [credential hidden]", "decision": "deny", "by": "rule", "cwd": case.work}),
    );
    assert_fields(&records[2], json!({"subject": case.work.join("a"), "decision": "allow", "by": "host"}));
    assert_lacks(&log, "contents");
}

#[test]
fn a_call_that_cannot_be_audited_is_denied() {
    let case = Case::new();
    case.write("../home/.helmline/audit", "a file in the folder's place");
    case.write("notes", "x");
    let told = case
        .tools(&mut case.start(&["--dangerously-skip-permissions"]), [write("a", "x"), bash("touch b"), read("notes")]);
    told[..2].iter().for_each(|told| told.failed_with("audit log"));
    told[2].ok();
    assert!(!case.exists("a") && !case.exists("b"));
}
