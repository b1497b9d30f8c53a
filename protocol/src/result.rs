//! The frame that settles a prompt.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::{ErrorCode, PermissionDenial, PipelineReport, Stamp, ToolUse, Usage};

/// Every accepted prompt is named in exactly one of these.
#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct ResultFrame {
    pub subtype: ResultKind,
    pub is_error: bool,
    /// The final reply's text. On a failure: the last text that the model wrote, if any.
    pub result: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    /// With `json_schema`, every success has this, and it fits the schema.
    pub structured_output: Option<Value>,
    /// The call that a hook put off.
    pub deferred_tool_use: Option<ToolUse>,
    /// How the pipeline stands, if the prompt was for one.
    pub pipeline: Option<PipelineReport>,
    /// Set on every failure.
    pub error_code: Option<ErrorCode>,
    pub api_error_status: Option<u16>,
    pub terminal_reason: Option<TerminalReason>,
    #[serialize_always]
    pub stop_reason: Option<String>,
    /// Model replies in this turn.
    pub num_turns: u32,
    pub duration_ms: u64,
    pub duration_api_ms: u64,
    /// This turn's tokens, with those of failed attempts.
    pub usage: Usage,
    /// A provider did not report all that it used, so `usage` and the costs are lower bounds.
    pub usage_incomplete: bool,
    /// Null if the model has no known price.
    #[serialize_always]
    pub turn_cost_usd: Option<f64>,
    /// The session's cost so far, across resumes. Null if one of its models has no known price.
    #[serialize_always]
    pub total_cost_usd: Option<f64>,
    /// The session's totals, by model.
    #[serde(rename = "modelUsage")]
    pub model_usage: BTreeMap<String, ModelUsage>,
    pub permission_denials: Vec<PermissionDenial>,
    /// Prompts that still wait.
    pub queued_turn_count: usize,
    pub request_id: Option<String>,
    /// Of every prompt that this settles: the one that began the turn, and those that joined it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub request_ids: Vec<String>,
    pub user_message_uuid: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub user_message_uuids: Vec<String>,
    pub origin: Option<Value>,
    #[serde(flatten)]
    pub stamp: Stamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResultKind {
    Success,
    ErrorDuringExecution,
    ErrorMaxTurns,
    ErrorMaxBudgetUsd,
    ErrorMaxStructuredOutputRetries,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TerminalReason {
    Completed,
    ApiError,
    AbortedStreaming,
    AbortedTools,
    MaxTurns,
    BudgetExhausted,
    StructuredOutputRetryExhausted,
    HookStopped,
    ToolDeferred,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelUsage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_input_tokens: u64,
    pub cache_creation_input_tokens: u64,
    pub web_search_requests: u64,
    #[serde(rename = "costUSD")]
    pub cost_usd: Option<f64>,
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
}
