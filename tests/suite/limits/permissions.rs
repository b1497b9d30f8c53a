//! How much of a command is checked. Past these limits it needs approval.

use super::*;

fn running(case: &Case, script: String) -> String {
    told(case, &[], [bash(&format!("{script}; echo checked"))])
}

const ASKS: [&str; 2] = ["checked", "denied"];

#[test]
#[rustfmt::skip]
fn shell_analysis() {
    try_both_sides(&[
        ("compound commands", 32, ASKS, |case, count| running(case, "(true); ".repeat(count) + "true")),
        ("cases", 4, ASKS, |case, count| running(case, "case a in a) true;; esac; ".repeat(count) + "true")),
        ("words from braces", 128, ASKS, |case, count| running(case, format!("ls {{1..{count}}}"))),
    ]);
}

#[test]
#[ignore = "slow"]
fn globs() {
    try_both_sides(&[("a glob's matches", 9_999, ASKS, |case, count| {
        (0..count).for_each(|number| drop(case.write(format!("f{number}"), "")));
        running(case, "cat f*".into())
    })]);
}
