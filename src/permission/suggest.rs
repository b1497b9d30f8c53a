//! What would let a call run without asking: as updates for a host, and as flags for a person.

use std::path::Path;

use super::{
    Access, Policy,
    shell::{Command, Word},
};
use crate::{
    protocol::{Behavior, Destination, PermissionChange, PermissionMode, PermissionUpdate, RuleValue},
    support::text,
};

const MAX_RULE_BYTES: usize = 300;

/// Their first operand says what they do, so a rule may leave the rest open.
const PROGRAMS_WITH_SUBCOMMANDS: [&str; 8] = ["cargo", "go", "npm", "pnpm", "yarn", "make", "gradle", "dotnet"];
/// After these, the rest says what runs.
const OPEN_SUBCOMMANDS: [&str; 5] = ["run", "exec", "x", "dlx", "config"];

/// A command for a message.
pub(super) fn words(command: &Command) -> String {
    let joined = command.words.iter().map(Word::text).collect::<Vec<_>>().join(" ");
    format!("`{}`", text::clip(&joined, MAX_RULE_BYTES))
}

pub(super) fn for_command(policy: &Policy, command: &Command) -> Vec<PermissionUpdate> {
    let plain = |word: &Word| match word {
        Word::Literal(text) if !text.contains('*') => shlex::try_quote(text).ok().map(String::from),
        _ => None,
    };
    let words: Vec<Option<String>> = command.words.iter().map(plain).collect();
    let is_subcommand =
        |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase()) && !OPEN_SUBCOMMANDS.contains(&word);
    let content = match words.as_slice() {
        [Some(program), Some(action), ..]
            if PROGRAMS_WITH_SUBCOMMANDS.contains(&program.as_str()) && is_subcommand(action) =>
        {
            Some(format!("{program} {action} *"))
        }
        _ => words.into_iter().collect::<Option<Vec<_>>>().map(|words| words.join(" ")),
    };
    content
        .filter(|content| content.len() <= MAX_RULE_BYTES)
        .map(|content| rule(policy, "Bash", Some(content)))
        .into_iter()
        .collect()
}

pub(super) fn whole_call(policy: &Policy, tool: &str, access: &Access) -> Vec<PermissionUpdate> {
    match access {
        // A `*` in the command would be a wildcard in the rule.
        Access::Shell { command, .. } if command.contains(['*', '\n']) || command.len() > MAX_RULE_BYTES => Vec::new(),
        Access::Shell { command, .. } => vec![rule(policy, tool, Some(command.trim().into()))],
        Access::Named { subject, .. } if subject.contains('*') => Vec::new(),
        Access::Named { subject, .. } => vec![rule(policy, tool, Some(subject.clone()))],
        _ => vec![rule(policy, tool, None)],
    }
}

pub(super) fn for_edit() -> Vec<PermissionUpdate> {
    vec![for_session(PermissionChange::SetMode { mode: PermissionMode::AcceptEdits })]
}

/// That path alone: its folder could be the user's whole home.
pub(super) fn for_outside(policy: &Policy, real: &Path, writes: bool) -> Vec<PermissionUpdate> {
    let is_narrow = !policy.user_home.starts_with(real);
    let path = real.to_str().filter(|path| is_narrow && !path.contains(['*', '?', '[', '{', '\\', ',']));
    path.map(|path| rule(policy, if writes { "Edit" } else { "Read" }, Some(format!("/{path}")))).into_iter().collect()
}

pub(super) fn as_flags(updates: &[PermissionUpdate]) -> Option<String> {
    let quoted = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
    let flag = |update: &PermissionUpdate| match &update.change {
        PermissionChange::AddRules { rules, .. } => {
            Some(format!("--allowed-tools {}", quoted(&rules.first()?.to_string())))
        }
        PermissionChange::SetMode { mode } => Some(format!("--permission-mode {mode}")),
        _ => None,
    };
    Some(updates.iter().filter_map(flag).collect::<Vec<_>>().join(" ")).filter(|flags| !flags.is_empty())
}

fn rule(policy: &Policy, tool: &str, rule_content: Option<String>) -> PermissionUpdate {
    let rules = vec![RuleValue { tool_name: tool.into(), rule_content }];
    // Saved in an untrusted repository, the rule would be skipped the next time.
    let destination = if policy.trusted { Destination::LocalSettings } else { Destination::Session };
    PermissionUpdate { change: PermissionChange::AddRules { rules, behavior: Behavior::Allow }, destination }
}

fn for_session(change: PermissionChange) -> PermissionUpdate {
    PermissionUpdate { change, destination: Destination::Session }
}
