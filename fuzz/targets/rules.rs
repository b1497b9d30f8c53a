//! A rule on the first line, and what a call names on the rest. As a deny rule it covers all that it would allow.
#![no_main]

use std::sync::LazyLock;

use helmline::{
    config::Config,
    permission::{Access, Need, Policy, decide, path::Target},
    protocol::{Behavior, Decider},
};
use serde_json::json;

static CONFIG: LazyLock<Config> = LazyLock::new(|| helmline_fuzz::config(json!({})));
static PLAIN: LazyLock<Policy> = LazyLock::new(|| Policy::new(&CONFIG).unwrap());

fn calls(subject: &str) -> Vec<(&'static str, Access)> {
    let named = || Access::Named { subject: subject.into(), need: Need::Approval };
    let input = serde_json::from_str(subject).unwrap_or_else(|_| json!({"name": subject}));
    let mut calls = vec![("Skill", named()), ("WebFetch", named()), ("mcp__db__query", Access::External(input))];
    if let Ok(target) = Target::new(&CONFIG.cwd.join(subject)) {
        calls.extend([("Read", Access::Read(target.clone())), ("Write", Access::Write(target))]);
    }
    // A glob would list the machine's folders.
    if !subject.contains(['*', '?', '[']) {
        let (command, cwd) = (subject.into(), CONFIG.cwd.clone());
        calls.push(("Bash", Access::Shell { command, cwd, search_path: "/usr/bin".into() }));
    }
    calls
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((rule, subject)) = text.split_once('\n') else { return };
    let rule = [rule.to_owned()];
    let (Ok(allowing), Ok(both)) = (PLAIN.adjusted(None, &rule, &[]), PLAIN.adjusted(None, &rule, &rule)) else {
        return;
    };
    for (tool, access) in calls(subject) {
        let [plain, allowing, both] = [&*PLAIN, &allowing, &both].map(|policy| decide(policy, tool, &access));
        assert!(allowing.behavior <= plain.behavior, "{tool}: an allow rule restricts: {allowing:?}");
        assert!(both.behavior >= plain.behavior, "{tool}: allow beats deny: {both:?}");
        assert!((both.behavior, both.by) != (Behavior::Allow, Decider::Rule), "{tool}: allow beats deny: {both:?}");
        if matches!(access, Access::Write(_) | Access::External(_)) {
            assert_ne!(plain.behavior, Behavior::Allow, "{tool} needs no rule");
        }
    }
});
