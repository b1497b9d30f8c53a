//! What a turn has done so far. The session shares it, so that the result is true even after a panic.

use std::time::Duration;

use serde_json::Value;

use crate::{
    event::{Bill, Spend},
    protocol::{PermissionDenial, ToolUse},
};

#[derive(Debug, Default)]
pub struct Tally {
    pub bill: Bill,
    /// In the bill, but not yet in the journal.
    pub(super) unrecorded: Vec<Spend>,
    pub usage_incomplete: bool,
    /// A whole reply came with no token counts.
    pub(super) unmetered: bool,
    pub replies: u32,
    pub api_time: Duration,
    pub denials: Vec<PermissionDenial>,
    /// The last text that the model wrote.
    pub text: String,
    pub stop_reason: Option<String>,
    pub(super) stop_explanation: Option<String>,
    pub running_tools: bool,
    /// It cannot succeed without `structured_output`.
    pub owes_output: bool,
    pub structured_output: Option<Value>,
    pub deferred: Option<ToolUse>,
    /// It began a new conversation, with a bill of its own.
    pub cleared: bool,
}
