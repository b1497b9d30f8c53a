//! Requests and replies, in both directions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;
use uuid::Uuid;

use crate::{CanUseTool, ErrorCode, Options, PermissionMode};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum HostRequest {
    Initialize(Box<Initialize>),
    /// Stops the running turn.
    Interrupt {
        /// Also settles the prompts that wait, without running them.
        #[serde(default)]
        cancel_queued: bool,
    },
    /// Applies to prompts sent after it. Null or absent means the default model.
    SetModel {
        model: Option<String>,
    },
    /// Applies at once, to a running turn too.
    SetPermissionMode {
        mode: PermissionMode,
    },
    /// Kills a background command, and replies once it is gone.
    StopTask {
        task_id: String,
    },
    /// Interrupts, settles every prompt, replies and ends the session.
    EndSession,
    /// `end_session` for the whole process.
    Close,
    /// Answered with `unsupported_request`.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// Optional. If it sets anything, it must be the session's first frame.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    /// The workspace, as an absolute path.
    pub cwd: Option<String>,
    pub model: Option<String>,
    /// These win over launch flags.
    pub options: Option<Options>,
    /// Parts that together replace the built-in prompt.
    pub system_prompt: Option<Vec<String>>,
    pub append_system_prompt: Option<String>,
    /// As `--settings`: an object, or the path of a file.
    pub settings: Option<Value>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: serde_json::Map<String, Value>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum AgentRequest {
    CanUseTool(CanUseTool),
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
#[schemars(rename = "ControlResponseOf{R}")]
pub enum ControlResponse<R> {
    Success {
        request_id: String,
        response: Option<R>,
    },
    Error {
        request_id: String,
        #[serde(default)]
        error: String,
        #[serde(skip_deserializing)]
        error_code: Option<ErrorCode>,
    },
}

/// The `response` to a request of the host's.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum ControlReply {
    Initialized(Initialized),
    Interrupted {
        /// The uuids of the prompts that will still run.
        still_queued: Vec<String>,
        cancelled: Vec<String>,
    },
    Model {
        model: String,
    },
    Mode {
        mode: PermissionMode,
    },
    Applied {
        applied: Vec<String>,
    },
    Done(Empty),
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Empty {}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Initialized {
    pub protocol_version: u32,
    /// What this build can do beyond the base protocol.
    pub capabilities: Vec<&'static str>,
    pub helmline_version: &'static str,
    pub session_id: Uuid,
    pub cwd: String,
    pub model: String,
    pub models: Vec<ModelChoice>,
    pub pid: u32,
    /// A session opens only if all its settings apply.
    pub settings_applied: bool,
    /// Keys of `options` that this version does not know.
    pub ignored_options: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelChoice {
    pub value: &'static str,
    pub display_name: &'static str,
    pub description: String,
}
