//! The REPL, and worktrees.

use super::*;
use crate::support::pty::Terminal;

fn terminal(case: &Case, flags: &[&str]) -> Terminal {
    let mut command = case.program("setsid");
    command.args(["--ctty", "bash"]).args(capped(case, flags).get_args()).env("TERM", "xterm-256color");
    Terminal::start(&mut command, 80)
}

/// The history file, after one more line than it had.
fn history_after(case: &Case, before: String, line: &str) -> String {
    let file = case.write(case.home.join(".helmline/repl-history"), format!("#V2\n{before}"));
    let mut terminal = terminal(case, &[]);
    terminal.enter(&format!("\x1b[200~{line}\x1b[201~"));
    terminal.leave();
    std::fs::read_to_string(file).unwrap()
}

#[test]
#[rustfmt::skip]
fn history_diffs_and_names() {
    try_both_sides(&[
        ("prompts in the history", 1000, ["#V2\n1\n", "#V2\n2\n"], |case, count| {
            history_after(case, (1..count).map(|number| format!("{number}\n")).collect(), "last")
        }),
        ("a prompt in the history", 16 * KIB, ["true", "false"], |case, size| {
            history_after(case, String::new(), &filler(size)).contains('x').to_string()
        }),
        ("a diff in an approval", 5000, ["5000 + x", "1 more lines"], |case, count| {
            case.model.script([write("a", &"x\n".repeat(count))]);
            let mut terminal = terminal(case, &[]);
            terminal.submit("go");
            terminal.asked("Allow? [y/a/n/t]")
        }),
        ("sessions in the picker", 1000, ["needle\n", "No session matches"], |case, count| {
            sessions::store_sessions(case, count);
            let mut terminal = terminal(case, &["--resume"]);
            terminal.answer("search for:", "needle");
            terminal.asked("search for:")
        }),
        ("a worktree's name", 64, ["done", "exit 2"], |_, size| {
            let case = crate::worktrees::repository();
            case.model.script([text("done")]);
            printed(&case, &["-p", "go", "-w", &filler(size)], "")
        }),
    ]);
}
