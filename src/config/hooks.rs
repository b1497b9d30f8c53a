//! Command hooks, as settings, plugins and agents declare them.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::protocol::{HookEvent, OnFailure};

#[derive(Debug, Clone)]
pub struct CommandHook {
    pub event: HookEvent,
    pub matcher: Option<String>,
    /// A permission rule that a call must meet.
    pub condition: Option<String>,
    /// Or else the type of a hook that cannot run. It is kept, since as a guard it must still block.
    pub command: Result<String, String>,
    pub timeout: Option<f64>,
    pub on_failure: Option<OnFailure>,
    /// Nothing waits for it, and its output counts for nothing.
    pub is_async: bool,
    pub folders: HookFolders,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct HookFolders {
    /// The one whose settings name the hook, which may be above the workspace.
    pub project: Option<PathBuf>,
    pub plugin: Option<PathBuf>,
}

/// By the event's name.
pub(super) type Table = BTreeMap<String, Vec<Group>>;

#[derive(Deserialize)]
pub(super) struct Group {
    matcher: Option<String>,
    hooks: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    r#if: Option<String>,
    timeout: Option<f64>,
    on_failure: Option<OnFailure>,
    #[serde(default)]
    r#async: bool,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl CommandHook {
    /// Of an agent's definition. `ignored` gets the names of what has no effect.
    pub fn all_in(table: &Value, ignored: &mut Vec<String>) -> Result<Vec<Self>, serde_json::Error> {
        Ok(read(Table::deserialize(table)?, &HookFolders::default(), ignored))
    }
}

pub(super) fn read(table: Table, folders: &HookFolders, ignored: &mut Vec<String>) -> Vec<CommandHook> {
    let mut all = Vec::new();
    for (name, groups) in table {
        let Some(event) = HookEvent::ALL.into_iter().find(|event| format!("{event:?}").eq_ignore_ascii_case(&name))
        else {
            ignored.push(format!("hooks.{name}"));
            continue;
        };
        for Group { matcher, hooks } in groups {
            for Entry { kind, command, r#if: condition, timeout, on_failure, r#async: is_async, other } in hooks {
                let unknown = other.keys().filter(|key| !matches!(key.as_str(), "statusMessage" | "description"));
                ignored.extend(unknown.map(|key| format!("hooks.{name}.{key}")));
                let kind = kind.map_or("command".into(), |kind| kind.to_lowercase());
                let command = command.filter(|_| kind == "command").ok_or(kind);
                let (matcher, folders) = (matcher.clone(), folders.clone());
                all.push(CommandHook { event, matcher, condition, command, timeout, on_failure, is_async, folders });
            }
        }
    }
    all
}
