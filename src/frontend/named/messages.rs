//! What callers send and get. The server's OpenAPI document is generated from these.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;
use uuid::Uuid;

use crate::protocol::{
    Block, CanUseTool, Content, ErrorCode, Failure, PermissionDenial, PipelineReport, SessionState, Usage,
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallRequest {
    /// The agent. It is made on first use.
    pub name: String,
    /// It goes to the model as it is, even if it reads like a slash command.
    pub message: Content,
    /// Send the message to a new copy of the agent.
    #[serde(default)]
    pub fork: bool,
    /// The copy's name. It implies `fork`.
    pub fork_name: Option<String>,
    #[serde(default)]
    pub verbosity: Detail,
    /// Answer with server-sent events.
    #[serde(default)]
    pub stream: bool,
}

/// How much of a turn its reply holds: the final answer; all text and tool calls; or thinking and tool results too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Quiet,
    #[default]
    Normal,
    Verbose,
}

/// Give `name` or `all`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CleanupRequest {
    pub name: Option<String>,
    /// Every agent of the workspace that `call` or `server` made.
    #[serde(default)]
    pub all: bool,
}

/// It decides one call as it was asked. It cannot change the input, a rule or the mode.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApprovalRequest {
    pub name: String,
    pub request_id: Uuid,
    pub behavior: Verdict,
    /// Tells the model why the call was denied.
    pub message: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Allow,
    Deny,
}

/// The outcome of an operation. One that was partly done has both its own fields and an error.
#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "{T}Reply")]
pub struct Reply<T> {
    pub success: bool,
    #[serde(flatten)]
    pub body: Option<T>,
    pub error: Option<String>,
    pub error_code: Option<ErrorCode>,
    /// Whether the same request may succeed later.
    pub retryable: Option<bool>,
}

impl<T> Reply<T> {
    pub fn new(body: Option<T>, failure: Option<Failure>) -> Self {
        Self {
            success: failure.is_none(),
            body,
            error_code: failure.as_ref().map(|failure| failure.code),
            retryable: failure.as_ref().map(|failure| failure.retryable),
            error: failure.map(|failure| failure.message),
        }
    }
}

impl<T> From<Result<T, Failure>> for Reply<T> {
    fn from(outcome: Result<T, Failure>) -> Self {
        outcome.map_or_else(Self::from, |body| Self::new(Some(body), None))
    }
}

impl<T> From<Failure> for Reply<T> {
    fn from(failure: Failure) -> Self {
        Self::new(None, Some(failure))
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Called {
    /// After a fork, the copy's.
    pub name: String,
    pub session_id: Uuid,
    pub response: Answer,
}

#[skip_serializing_none]
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Answer {
    pub content: Vec<Block>,
    #[serialize_always]
    pub stop_reason: Option<String>,
    /// The content passed 8 MiB, so its first blocks are left out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// With `--json-schema`.
    pub structured_output: Option<Value>,
    pub pipeline: Option<PipelineReport>,
    pub usage: Usage,
    /// Of this turn. Null if the model has no known price.
    #[serialize_always]
    pub cost_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub permission_denials: Vec<PermissionDenial>,
    /// The first 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct Status {
    pub name: String,
    pub session_id: Uuid,
    /// RFC 3339.
    pub created_at: String,
    pub last_used: String,
    pub idle_seconds: u64,
    /// The messages that it was sent. A fork counts those of its original too. Absent if a later helmline wrote it.
    pub message_count: Option<usize>,
    /// Absent unless this server has the agent open.
    pub state: Option<SessionState>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<PendingApproval>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PendingApproval {
    pub request_id: Uuid,
    pub request: CanUseTool,
}

#[skip_serializing_none]
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Listing {
    /// The last used first.
    pub sessions: Vec<Status>,
    /// Absent on the last page.
    pub next_cursor: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Removed {
    pub removed: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Interrupted {
    /// False if this server was running no turn and no subagent of the agent's.
    pub interrupted: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Closed {
    /// False if this server did not have the agent open.
    pub closed: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Health {
    pub version: &'static str,
    pub open_sessions: usize,
    pub running_turns: usize,
}
