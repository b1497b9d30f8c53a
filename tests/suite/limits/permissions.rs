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
#[rustfmt::skip]
fn globs() {
    fn among_files(case: &Case, count: usize, script: &str) -> String {
        (0..count).for_each(|number| std::fs::write(case.work.join(format!("f{number}")), "").unwrap());
        running(case, script.into())
    }
    try_both_sides(&[
        ("a glob's matches", 9_999, ASKS, |case, count| among_files(case, count, "cat f*")),
        ("folder entries", 200_000, ASKS, |case, count| among_files(case, count, "cat f1000?")),
    ]);
}
