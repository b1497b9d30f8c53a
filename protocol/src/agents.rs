//! Subagents, and the tasks that run beside a turn.

use std::{collections::BTreeMap, num::NonZero};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::{Effort, PermissionMode};

pub type AgentDefinitions = BTreeMap<String, AgentDefinition>;

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentDefinition {
    /// Tells the model when to use it.
    pub description: String,
    /// Its system prompt.
    pub prompt: String,
    /// The tools that it has. By default, all of its parent's.
    pub tools: Option<Vec<String>>,
    /// Deny rules, on top of its parent's.
    pub disallowed_tools: Option<Vec<String>>,
    /// By default, or with `inherit`, its parent's.
    pub model: Option<String>,
    /// Skills whose text it starts with.
    pub skills: Option<Vec<String>>,
    /// Names of the session's servers, or `{name: config}` for servers of its own.
    pub mcp_servers: Option<Vec<Value>>,
    pub max_turns: Option<NonZero<u32>>,
    pub background: Option<bool>,
    /// A number in its place is passed over.
    #[serde(default, deserialize_with = "named_effort")]
    pub effort: Option<Effort>,
    /// Applies only where it is stricter than its parent's.
    pub permission_mode: Option<PermissionMode>,
    /// Command hooks, as in settings.
    pub hooks: Option<Value>,
}

fn named_effort<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Effort>, D::Error> {
    let given = Value::deserialize(deserializer)?;
    if given.is_number() { Ok(None) } else { Deserialize::deserialize(given).map_err(serde::de::Error::custom) }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AgentInfo {
    pub name: String,
    pub description: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    LocalBash,
    LocalAgent,
}

#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema)]
pub struct TaskUsage {
    pub total_tokens: u64,
    pub tool_uses: u64,
    pub duration_ms: u64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TaskPatch {
    pub status: TaskStatus,
    /// Milliseconds since 1970.
    pub end_time: i64,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Completed,
    Failed,
    Killed,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskOutcome {
    Completed,
    Failed,
    Stopped,
}
