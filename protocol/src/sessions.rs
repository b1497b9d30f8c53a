//! Replies about stored sessions, the context window and rewinding files.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;
use uuid::Uuid;

use crate::Role;

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SessionInfo {
    pub session_id: Uuid,
    pub name: Option<String>,
    /// Its first 200 bytes.
    pub first_prompt: Option<String>,
    /// The workspace that it began in.
    pub cwd: Option<String>,
    /// Milliseconds since 1970.
    pub created_at: Option<i64>,
    pub last_modified: i64,
    pub size_bytes: u64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SessionPage {
    /// The last used first.
    pub sessions: Vec<SessionInfo>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct StoredMessage {
    #[serde(rename = "type")]
    pub role: Role,
    pub uuid: String,
    pub timestamp: Option<String>,
    pub message: Value,
    pub tool_use_result: Option<Value>,
    /// It stands for all before it in the model's view.
    pub is_compact_summary: bool,
    /// It was too large for a page, so its long strings are cut.
    pub truncated: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct MessagePage {
    /// The oldest first.
    pub messages: Vec<StoredMessage>,
    /// Null on the last page.
    pub next_cursor: Option<String>,
}

/// The total is the provider's last count, plus an estimate for what came since.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContextUsage {
    pub categories: Vec<ContextCategory>,
    pub total_tokens: u64,
    /// Null if the model's window is not known.
    pub max_tokens: Option<u64>,
    pub raw_max_tokens: Option<u64>,
    pub percentage: Option<f64>,
    pub model: String,
    pub is_auto_compact_enabled: bool,
    pub auto_compact_threshold: Option<u64>,
    /// These are for hosts that expect them. They are empty.
    pub api_usage: Option<Value>,
    pub grid_rows: Vec<Value>,
    pub memory_files: Vec<Value>,
    pub mcp_tools: Vec<Value>,
    pub agents: Vec<Value>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ContextCategory {
    pub name: &'static str,
    pub tokens: u64,
    pub color: &'static str,
    pub kind: &'static str,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rewind {
    pub can_rewind: bool,
    pub files_changed: Vec<String>,
    /// Lines that the rewind adds and removes.
    pub insertions: usize,
    pub deletions: usize,
    /// Files that something other than Edit or Write has changed. Only `force` overwrites them.
    pub conflicts: Vec<String>,
}
