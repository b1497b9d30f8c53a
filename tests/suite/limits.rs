//! Promise 7: the limits of `docs/limits.md`, each at its size and at one more, under a cap on memory and time.

mod editors;
mod extensions;
mod input;
mod model;
mod permissions;
mod pipelines;
mod server;
mod sessions;
mod terminal;
mod tools;
mod waits;

use std::{process::Command, time::Duration};

use crate::support::*;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// 2 GiB of data and 5 minutes of CPU. Each wait has `PATIENCE` too.
const CAPPED: &str = r#"ulimit -d 2097152 -t 300 && exec "$0" "$@""#;

/// A name; the limit; words in the outcome at the limit, and past it; and how to get the outcome for a size.
type Limit = (&'static str, usize, [&'static str; 2], fn(&Case, usize) -> String);

/// Tries every limit before failing, and names all that fail.
fn try_both_sides(limits: &[Limit]) {
    assert_none(limits.iter().flat_map(|limit| [limit.1, limit.1 + 1].map(|size| fault(limit, size))));
}

fn fault((name, limit, [within, past], outcome_for): &Limit, size: usize) -> Option<String> {
    let case = Case::new();
    case.model.otherwise(|_| text("done"));
    let outcome = outcome_for(&case, size);
    let is_right =
        if size > *limit { outcome.contains(past) } else { outcome.contains(within) && !outcome.contains(past) };
    (!is_right).then(|| format!("{name} at {size}: {}", helmline::support::text::clip_middle(&outcome, 1000)))
}

fn assert_none(faults: impl Iterator<Item = Option<String>>) {
    let faults: Vec<String> = faults.flatten().collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn capped(case: &Case, flags: &[&str]) -> Command {
    let mut command = case.program("bash");
    command.args(["-c", CAPPED, env!("CARGO_BIN_EXE_helmline")]).args(flags);
    command
}

fn start(case: &Case, flags: &[&str]) -> Agent {
    Agent::spawn(capped(case, &PROCESS_MODE).args(flags))
}

/// The output of a run of the command line.
fn printed(case: &Case, flags: &[&str], stdin: &str) -> String {
    let Run { code, stdout, stderr } = run(&mut capped(case, flags), stdin.as_bytes());
    format!("exit {code}: {stdout}{stderr}")
}

/// The frames of one turn.
fn frames(case: &Case, flags: &[&str], steps: impl IntoIterator<Item = Step>) -> String {
    let mut agent = start(case, flags);
    case.turn(&mut agent, steps);
    json!(agent.frames).to_string()
}

/// What the last call told the model. The turn must go on after it.
fn told(case: &Case, flags: &[&str], steps: impl IntoIterator<Item = Step>) -> String {
    let mut agent = start(case, flags);
    assert_eq!(case.turn(&mut agent, steps)["result"], "done");
    agent.told().pop().unwrap().text
}

fn filler(size: usize) -> String {
    "x".repeat(size)
}

/// `template`, with its `@` filled so that the whole has this size.
fn sized(template: &str, size: usize) -> String {
    template.replace('@', &filler(size + 1 - template.len()))
}
