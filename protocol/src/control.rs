//! Requests and replies, in both directions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;
use uuid::Uuid;

use crate::{
    AgentDefinitions, AgentInfo, CanUseTool, ContextUsage, ErrorCode, HookCallbacks, HookInput, McpChanges, McpRequest,
    McpServerStatus, McpServers, MessagePage, Options, PermissionMode, Rewind, SessionPage,
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum SessionRequest {
    Initialize(Box<Initialize>),
    /// Stops the running turn.
    Interrupt {
        /// Also settles the prompts that wait, without running them.
        #[serde(default)]
        cancel_queued: bool,
        /// Stops the turn only if it answers this prompt, so that a late request cannot hit the next one.
        message_uuid: Option<String>,
    },
    /// Withdraws a prompt that still waits. It gets a `command_lifecycle` frame and no result.
    CancelAsyncMessage {
        message_uuid: String,
    },
    /// Applies to prompts sent after it. Null or absent means the default model.
    SetModel {
        model: Option<String>,
    },
    /// Applies to prompts that start after it. 0 turns thinking off, and null restores the session's options.
    SetMaxThinkingTokens {
        max_thinking_tokens: Option<u64>,
    },
    /// Applies at once, to a running turn too.
    SetPermissionMode {
        mode: PermissionMode,
    },
    /// Stops a subagent or a background command, and replies once it is gone.
    StopTask {
        task_id: String,
    },
    /// Looks for skills, commands and agents on disk again.
    ReloadSkills,
    /// Interrupts, settles every prompt, replies and ends the session.
    EndSession,
    /// `end_session` for the whole process.
    Close,
}

/// Any request of the host's.
#[derive(Debug, JsonSchema)]
#[schemars(untagged)]
pub enum HostRequest {
    Session(SessionRequest),
    Store(StoreRequest),
    Mcp(McpRequest),
    /// Answered with `unsupported_request`.
    #[schemars(skip)]
    Unknown,
}

/// By hand, because an untagged enum would hide which field of a known request is wrong.
impl<'de> Deserialize<'de> for HostRequest {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let request = Value::deserialize(deserializer)?;
        let unknown = format!("unknown variant `{}`", request["subtype"].as_str().unwrap_or_default());
        let is_unknown = |error: &serde_json::Error| error.to_string().starts_with(&unknown);
        let kinds: [fn(&Value) -> serde_json::Result<Self>; 3] = [
            |request| SessionRequest::deserialize(request).map(Self::Session),
            |request| StoreRequest::deserialize(request).map(Self::Store),
            |request| McpRequest::deserialize(request).map(Self::Mcp),
        ];
        let known = kinds.iter().map(|parse| parse(&request)).find(|parsed| !parsed.as_ref().is_err_and(is_unknown));
        known.unwrap_or(Ok(Self::Unknown)).map_err(serde::de::Error::custom)
    }
}

/// Requests that read or change what is stored. Their replies may come after those of later requests of other kinds.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum StoreRequest {
    ListSessions {
        /// By default, this session's workspace.
        cwd: Option<String>,
        #[serde(default)]
        all_workspaces: bool,
        /// 50 by default, and at most 500.
        limit: Option<usize>,
        cursor: Option<String>,
    },
    /// With no `session_id`, this session's.
    GetSessionMessages {
        session_id: Option<Uuid>,
        limit: Option<usize>,
        cursor: Option<String>,
    },
    /// With no `session_id`, this session.
    RenameSession {
        session_id: Option<Uuid>,
        title: String,
    },
    DeleteSession {
        session_id: Uuid,
    },
    GetContextUsage,
    /// Puts back the files that Edit and Write changed since a prompt.
    RewindFiles {
        user_message_id: String,
        #[serde(default)]
        dry_run: bool,
        /// Also overwrite files that something else has changed.
        #[serde(default)]
        force: bool,
    },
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
    pub hooks: Option<HookCallbacks>,
    /// Names of MCP servers that run inside the host.
    pub sdk_mcp_servers: Option<Vec<String>>,
    pub json_schema: Option<Value>,
    /// The session's name.
    pub title: Option<String>,
    /// As `--settings`: an object, or the path of a file.
    pub settings: Option<Value>,
    pub agents: Option<AgentDefinitions>,
    pub mcp_servers: Option<McpServers>,
    pub plugins: Option<Vec<LocalPlugin>>,
    /// The only skills that the model may use.
    pub skills: Option<Vec<String>>,
    pub forward_subagent_text: Option<bool>,
    /// More about those of `sdkMcpServers`.
    pub sdk_mcp_server_configs: Option<McpServers>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: serde_json::Map<String, Value>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalPlugin {
    pub path: String,
    pub skip_mcp_discovery: Option<bool>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum AgentRequest {
    CanUseTool(CanUseTool),
    HookCallback {
        callback_id: String,
        input: Box<HookInput>,
        tool_use_id: Option<String>,
    },
    /// JSON-RPC for one of `sdkMcpServers`. The answer holds the response in `mcp_response`.
    McpMessage {
        server_name: String,
        message: Value,
    },
    /// An MCP server asks the user. The answer is `{"action":"accept","content":{..}}`; an error declines.
    Elicitation {
        mcp_server_name: String,
        message: String,
        mode: &'static str,
        requested_schema: Value,
    },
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
    Initialized(Box<Initialized>),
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
    Withdrawn {
        cancelled: bool,
    },
    Sessions(SessionPage),
    Messages(MessagePage),
    Context(Box<ContextUsage>),
    Rewind(Rewind),
    McpStatus {
        #[serde(rename = "mcpServers")]
        mcp_servers: Vec<McpServerStatus>,
    },
    McpChanges(McpChanges),
    Skills {
        skills: Vec<SlashCommand>,
    },
    McpResource {
        contents: Vec<Value>,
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
    pub commands: Vec<SlashCommand>,
    pub agents: Vec<AgentInfo>,
    pub output_style: String,
    pub available_output_styles: Vec<String>,
    pub account: Account,
    pub claude_code_version: &'static str,
    pub session_state: crate::SessionState,
    pub pid: u32,
    /// A session opens only if all its settings apply.
    pub settings_applied: bool,
    pub mcp_servers_applied: bool,
    pub plugins_applied: bool,
    pub hook_on_failure_supported: bool,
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

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    /// The variable that holds the key, or `none`.
    pub api_key_source: String,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    pub argument_hint: String,
}
