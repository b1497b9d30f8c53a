//! `system` frames: what the session says about itself.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    ApiErrorKind, Decider, HookOutcome, HookRun, McpServerState, PermissionMode, Stamp, TaskKind, TaskOutcome,
    TaskPatch, TaskUsage,
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct SystemFrame {
    #[serde(flatten)]
    pub event: SystemEvent,
    #[serde(flatten)]
    pub stamp: Stamp,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum SystemEvent {
    /// Opens every turn.
    Init(Box<TurnInit>),
    Status {
        status: Option<Activity>,
        #[serde(rename = "permissionMode", skip_serializing_if = "Option::is_none")]
        permission_mode: Option<PermissionMode>,
        #[serde(skip_serializing_if = "Option::is_none")]
        compact_result: Option<CompactResult>,
    },
    /// From here on, the model sees a summary in place of the older messages.
    CompactBoundary {
        compact_metadata: CompactMetadata,
    },
    SessionStateChanged {
        state: SessionState,
        /// Meant for the SDK, which hides it from its program.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        sdk_host_only: bool,
    },
    /// A model call failed and will be made again. Its `stream_event`s are void.
    ApiRetry {
        attempt: u32,
        max_retries: u32,
        retry_delay_ms: u64,
        error_status: Option<u16>,
        error: ApiErrorKind,
        message: String,
    },
    /// A call was denied without asking the host.
    PermissionDenied {
        tool_name: String,
        tool_use_id: String,
        message: String,
        decision_reason_type: Decider,
    },
    /// A subagent has begun, or a command now runs in the background.
    TaskStarted {
        task_id: String,
        description: String,
        tool_use_id: String,
        task_type: TaskKind,
        is_backgrounded: bool,
    },
    /// A subagent has called a tool.
    TaskProgress {
        task_id: String,
        tool_use_id: String,
        description: String,
        usage: TaskUsage,
        last_tool_name: String,
    },
    TaskUpdated {
        task_id: String,
        patch: TaskPatch,
    },
    /// A task has ended, with all that it started.
    TaskNotification {
        task_id: String,
        tool_use_id: String,
        status: TaskOutcome,
        output_file: String,
        summary: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<TaskUsage>,
    },
    /// Of a command hook, with `include_hook_events` or for SessionStart.
    HookStarted(HookRun),
    HookResponse {
        #[serde(flatten)]
        hook: HookRun,
        output: String,
        stdout: String,
        stderr: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        exit_code: Option<i32>,
        outcome: HookOutcome,
    },
    /// Something that the user should know.
    Informational {
        content: String,
        level: NoticeLevel,
    },
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Requesting,
    Compacting,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CompactResult {
    Success,
    Failed,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct CompactMetadata {
    pub trigger: CompactTrigger,
    pub pre_tokens: u64,
    /// An estimate.
    pub post_tokens: u64,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CompactTrigger {
    Manual,
    Auto,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    #[default]
    Idle,
    Running,
    /// A question waits for the host.
    RequiresAction,
}

impl SystemEvent {
    pub fn mode_changed(mode: PermissionMode) -> Self {
        Self::Status { status: None, permission_mode: Some(mode), compact_result: None }
    }
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoticeLevel {
    Warning,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct TurnInit {
    pub cwd: String,
    pub model: String,
    #[serde(rename = "permissionMode")]
    pub permission_mode: PermissionMode,
    /// The variable that holds the key, or `none`.
    #[serde(rename = "apiKeySource")]
    pub api_key_source: String,
    /// The release of the base protocol that helmline follows, for hosts that check it.
    pub claude_code_version: &'static str,
    pub helmline_version: &'static str,
    pub output_style: String,
    pub tools: Vec<String>,
    pub slash_commands: Vec<String>,
    pub agents: Vec<String>,
    pub skills: Vec<String>,
    pub mcp_servers: Vec<McpServerState>,
    pub plugins: Vec<PluginPath>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PluginPath {
    pub name: String,
    pub path: String,
}
