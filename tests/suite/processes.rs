//! Promise 5: nothing outlives its owner.

use std::io::Write;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::*;

/// A child, and a grandchild that ignores SIGTERM and leaves both its session and its parent.
const STUBBORN_TREE: &str = r#"sleep 300 & echo $! > child
(setsid bash -c 'trap "" TERM; echo $$ > grandchild; while :; do sleep 1; done' &)
while [ ! -s grandchild ]; do sleep 0.01; done"#;

fn tree(case: &Case) -> [u32; 2] {
    [case.pid("child"), case.pid("grandchild")]
}

fn running_tree(case: &Case, agent: &mut Agent) -> [u32; 2] {
    case.model.script([bash(&format!("{STUBBORN_TREE}; wait"))]);
    agent.prompt("go");
    tree(case)
}

#[test]
fn interrupt_and_end_session_kill_the_whole_tree_before_the_result() {
    for request in ["interrupt", "end_session"] {
        let case = Case::new();
        let mut agent = case.start(&SHELL);
        let pids = running_tree(&case, &mut agent);
        agent.request(request, json!({}));
        agent.result();
        assert_eq!(pids.map(is_alive), [false; 2]);
    }
}

#[test]
fn a_timeout_kills_the_whole_tree_and_keeps_the_output() {
    let case = Case::new();
    let input = json!({"command": format!("{STUBBORN_TREE}; echo so far; wait"), "timeout": 2000});
    let [told] = case.tools(&mut case.start(&SHELL), [call("Bash", input)]);
    told.failed_with("Killed after 2000 ms");
    told.failed_with("so far");
    assert_eq!(tree(&case).map(is_alive), [false; 2]);
}

#[test]
fn kill_9_of_the_agents_whole_group_leaves_nothing() {
    let case = Case::new();
    let mut command = case.command(&PROCESS_MODE);
    let mut agent = Agent::spawn(std::os::unix::process::CommandExt::process_group(command.args(SHELL), 0));
    let pids = running_tree(&case, &mut agent);
    kill_process_group(Pid::from_raw(agent.pid() as i32).unwrap(), Signal::KILL).unwrap();
    eventually("the tree to end", || pids.map(is_alive) == [false; 2]);
}

#[test]
fn the_hosts_death_ends_the_agent_and_its_commands() {
    let case = Case::new();
    case.model.script([bash(&format!("{STUBBORN_TREE}; wait"))]);
    let mut agent = case.command(&PROCESS_MODE).args(SHELL).spawn().unwrap();
    let mut host = case.program("cat").stdin(agent.stdout.take().unwrap()).spawn().unwrap();
    // Stdin stays open, as when another child of the host has inherited it.
    let mut stdin = agent.stdin.take().unwrap();
    writeln!(stdin, "{}", json!({"type": "user", "message": {"role": "user", "content": "go"}})).unwrap();
    let pids = tree(&case);
    host.kill().unwrap();
    host.wait().unwrap();
    eventually("all to end", || pids.map(is_alive) == [false; 2] && !is_alive(agent.id()));
    assert_eq!(agent.wait().unwrap().code(), Some(1));
}

#[test]
fn background_children_hold_up_no_call_and_end_with_the_session() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    let sleeper = bash(&format!("{STUBBORN_TREE}; echo sleeping"));
    let [sleeper, printer, later] =
        case.tools(&mut agent, [sleeper, bash("yes & echo $! > printer; echo printing >&2"), bash("echo clean")]);
    assert_eq!((sleeper.ok(), later.ok()), ("sleeping", "clean"));
    assert_has(printer.ok(), "printing");
    let pids = [case.pid("child"), case.pid("grandchild"), case.pid("printer")];
    assert_eq!(pids.map(is_alive), [true; 3]);
    agent.finish();
    assert_eq!(pids.map(is_alive), [false; 3]);
}

#[test]
fn keepers_are_reused_and_replaced() {
    let case = Case::new();
    let mut agent = case.start(&SHELL);
    let [first, own_group, second] = case.tools(&mut agent, ["echo $PPID", "kill 0", "echo $PPID"].map(bash));
    own_group.failed_with("Exit code 143");
    assert_eq!(first.ok(), second.ok());
    kill_process(Pid::from_raw(first.ok().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    eventually("the keeper to end", || !is_alive(first.ok().parse().unwrap()));
    let [after] = case.tools(&mut agent, [bash("echo fine")]);
    assert_eq!(after.ok(), "fine");
}
