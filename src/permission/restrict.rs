//! Whether a deny or ask rule covers a call, or may.

use super::{
    Access,
    expand::{Expander, Reach},
    plan::{Plan, Touch},
    rule::{CommandPattern, Fit, PathMatcher, Rule},
    shell::FileUseKind,
    suggest::words,
};

/// How well a rule fits, and a description.
pub(super) type Finding = (Fit, String);

pub(super) fn best_finding<'a>(
    rules: impl Iterator<Item = &'a Rule>,
    tool: &str,
    access: &Access,
    plan: &Plan,
) -> Option<Finding> {
    let mut expander = Expander::default();
    best(rules.filter_map(|rule| {
        let (fit, subject) = match (access, rule.command_pattern()) {
            _ if rule.covers_tool(tool) => (Fit::Yes, "this call".into()),
            (Access::External(input), _) if rule.covers_input(tool, input) => (Fit::Yes, "these arguments".into()),
            (Access::Named { subject, .. }, _) if rule.covers_subject(tool, subject) => (Fit::Yes, subject.clone()),
            (Access::Shell { command, .. }, Some(pattern)) => {
                best(on_commands(pattern, command, plan).chain(on_doubts(plan, plan.may_hide.commands)))?
            }
            _ if rule.concerns_reads() || rule.concerns_writes() => {
                let may_hide =
                    rule.concerns_reads() && plan.may_hide.reads || rule.concerns_writes() && plan.may_hide.writes;
                best(on_files(rule, access, plan, &mut expander).into_iter().chain(on_doubts(plan, may_hide)))?
            }
            _ => return None,
        };
        Some((fit, format!("{rule} {} {subject}", if fit == Fit::Yes { "covers" } else { "may cover" })))
    }))
}

/// The first of the best.
fn best(findings: impl Iterator<Item = Finding>) -> Option<Finding> {
    findings.min_by_key(|(fit, _)| std::cmp::Reverse(*fit))
}

fn on_doubts(plan: &Plan, may_hide: bool) -> Option<Finding> {
    plan.doubts.first().filter(|_| may_hide).map(|doubt| (Fit::Maybe, format!("it, since {doubt}")))
}

fn on_commands(pattern: &CommandPattern, script: &str, plan: &Plan) -> impl Iterator<Item = Finding> {
    let commands = plan.steps.iter().filter_map(|step| step.command.as_ref());
    let fitting = commands.map(|command| (pattern.fit(command), command)).filter(|(fit, _)| *fit != Fit::No);
    fitting
        .map(|(fit, command)| (fit, words(command)))
        .chain(pattern.matches_script(script).then(|| (Fit::Yes, "this command".into())))
}

fn on_files(rule: &Rule, access: &Access, plan: &Plan, expander: &mut Expander) -> Vec<Finding> {
    let (reads, writes) = (rule.read_matcher(), rule.write_matcher());
    let mut findings = Vec::new();
    for step in &plan.steps {
        let hiding = step.command.iter().filter(|command| command.hides_its_files());
        findings.extend(hiding.map(|command| (Fit::Maybe, format!("the files of {}", words(command)))));
        for touch in &step.files {
            let (matcher, whole_tool) = match touch.kind {
                FileUseKind::Write | FileUseKind::WriteTree => (&writes, Some("Write")),
                FileUseKind::Read | FileUseKind::ReadTree => (&reads, Some("Read")),
                FileUseKind::List => (&reads, None),
                FileUseKind::Mention if touch.target.real.exists() => (&reads, None),
                FileUseKind::Mention => continue,
            };
            // A file tool answers to the rules on its own name.
            if matches!(access, Access::Shell { .. }) && whole_tool.is_some_and(|tool| rule.covers_tool(tool)) {
                findings.push((Fit::Yes, touch.target.real.display().to_string()));
            }
            findings.extend(matcher.as_ref().and_then(|matcher| on_file(matcher, touch, step.reach, expander)));
        }
    }
    findings
}

fn on_file(matcher: &PathMatcher, touch: &Touch, reach: Reach, expander: &mut Expander) -> Option<Finding> {
    let real = &touch.target.real;
    if matcher.touches(&touch.target) {
        return Some((Fit::Yes, real.display().to_string()));
    }
    if touch.kind == FileUseKind::WriteTree && matcher.starts_below(real) && !real.exists() {
        return Some((Fit::Maybe, format!("what it puts in {}", real.display())));
    }
    match touch
        .is_tree()
        .then(|| expander.below(real, reach))?
        .map(|paths| paths.iter().find(|path| matcher.matches(path)))
    {
        Ok(None) => None,
        // Git shows a file only if it differs.
        Ok(Some(path)) if reach == Reach::Tracked => Some((Fit::Maybe, path.display().to_string())),
        Ok(Some(path)) => Some((Fit::Yes, format!("{}, in the folder that it works on", path.display()))),
        Err(error) => Some((Fit::Maybe, format!("a file in {}, since {error}", real.display()))),
    }
}
