//! Hooks: the host's code, run at set points of a session.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;
use uuid::Uuid;

use crate::{Approval, PermissionMode, PermissionUpdate};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum HookEvent {
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    PostToolBatch,
    PermissionRequest,
    UserPromptSubmit,
    Stop,
    SessionStart,
    SessionEnd,
    SubagentStart,
    SubagentStop,
    PreCompact,
    PostCompact,
    Notification,
    /// Accepted, and never fired.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl HookEvent {
    pub const ALL: [Self; 14] = {
        use HookEvent::*;
        [
            PreToolUse,
            PostToolUse,
            PostToolUseFailure,
            PostToolBatch,
            PermissionRequest,
            UserPromptSubmit,
            Stop,
            SessionStart,
            SessionEnd,
            SubagentStart,
            SubagentStop,
            PreCompact,
            PostCompact,
            Notification,
        ]
    };
}

pub type HookCallbacks = BTreeMap<HookEvent, Vec<HookMatcher>>;

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HookMatcher {
    /// Names such as `Read|Edit`, or a regular expression, for the tool's name or the event's `source` or `trigger`.
    pub matcher: Option<String>,
    pub hook_callback_ids: Vec<String>,
    /// Seconds; 600 by default.
    pub timeout: Option<f64>,
    /// A PreToolUse or PermissionRequest hook always blocks when it fails. Others do with `block`.
    pub on_failure: Option<OnFailure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    Continue,
    Block,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct HookInput {
    pub hook_event_name: HookEvent,
    pub session_id: Uuid,
    /// Empty if the journal is no file.
    pub transcript_path: String,
    pub cwd: String,
    pub permission_mode: PermissionMode,
    /// These two are set inside a subagent.
    pub agent_id: Option<String>,
    pub agent_type: Option<String>,
    #[serde(flatten)]
    pub details: HookDetails,
}

/// Each event sets the fields that concern it.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct HookDetails {
    pub tool_name: Option<String>,
    pub tool_input: Option<Value>,
    pub tool_use_id: Option<String>,
    pub tool_response: Option<Value>,
    pub tool_calls: Option<Vec<Value>>,
    pub error: Option<String>,
    pub is_interrupt: Option<bool>,
    pub permission_suggestions: Option<Vec<PermissionUpdate>>,
    pub prompt: Option<String>,
    pub stop_hook_active: Option<bool>,
    pub last_assistant_message: Option<String>,
    pub agent_transcript_path: Option<String>,
    /// `startup`, `resume`, `fork`, `clear` or `compact`.
    pub source: Option<&'static str>,
    /// `manual` or `auto`.
    pub trigger: Option<&'static str>,
    pub custom_instructions: Option<String>,
    pub compact_summary: Option<String>,
    pub message: Option<String>,
    pub notification_type: Option<&'static str>,
    pub reason: Option<&'static str>,
}

/// A hook's answer. Every field is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HookOutput {
    /// False ends the turn.
    pub r#continue: Option<bool>,
    pub stop_reason: Option<String>,
    /// `block` denies a call, rejects a prompt, or keeps the turn from stopping.
    pub decision: Option<HookDecision>,
    pub reason: Option<String>,
    /// Shown to the user.
    pub system_message: Option<String>,
    pub hook_specific_output: Option<HookSpecificOutput>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HookDecision {
    Approve,
    Block,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HookSpecificOutput {
    pub hook_event_name: Option<HookEvent>,
    /// Told to the model.
    pub additional_context: Option<String>,
    /// For PreToolUse. A deny rule still wins over `allow`.
    pub permission_decision: Option<HookPermission>,
    pub permission_decision_reason: Option<String>,
    pub updated_input: Option<Value>,
    /// For PostToolUse: what the model gets in place of the tool's output.
    #[serde(alias = "updatedMCPToolOutput")]
    pub updated_tool_output: Option<Value>,
    /// For UserPromptSubmit: names the session.
    pub session_title: Option<String>,
    /// For PermissionRequest: answers in place of `can_use_tool`.
    pub decision: Option<Approval>,
}

/// Among several hooks, the last of these that any gives counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HookPermission {
    Allow,
    Ask,
    /// Ends the turn without running the call.
    Defer,
    Deny,
}

/// One run of a command hook.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct HookRun {
    pub hook_id: Uuid,
    /// The event and its subject, such as `PreToolUse:Bash`.
    pub hook_name: String,
    pub hook_event: HookEvent,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HookOutcome {
    Success,
    Error,
    Cancelled,
}
