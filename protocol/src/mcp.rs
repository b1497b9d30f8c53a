//! MCP servers: how they are configured, and how they stand.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

pub type McpServers = BTreeMap<String, McpServerConfig>;

/// `${NAME}` and `${NAME:-default}` stand for variables.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct McpServerConfig {
    /// `stdio`, `http`, or `sdk` for one inside the host. By default `http` with a `url`, and else `stdio`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Hosts repeat it here. The key counts.
    pub name: Option<String>,
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub env: Option<BTreeMap<String, String>>,
    /// By default, the workspace.
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: Option<BTreeMap<String, String>>,
    /// It does not start until `mcp_toggle` enables it.
    pub disabled: Option<bool>,
    /// Milliseconds for one call; an hour by default.
    pub timeout: Option<u64>,
    /// `[{"name", "permission_policy"}]`, where `always_deny` and `always_ask` act as rules.
    pub tools: Option<Value>,
}

#[derive(Debug, Deserialize)]
pub struct ToolSetting {
    pub name: String,
    pub permission_policy: Option<ToolPolicy>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolPolicy {
    AlwaysAllow,
    AlwaysAsk,
    AlwaysDeny,
}

impl McpServerConfig {
    /// Other programs list plain names under `tools`, and those are passed over.
    pub fn tool_policies(&self) -> impl Iterator<Item = ToolSetting> {
        self.tools.iter().filter_map(Value::as_array).flatten().filter_map(|tool| ToolSetting::deserialize(tool).ok())
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum McpRequest {
    McpStatus,
    /// Replies once the server has connected, or with why it has not.
    McpReconnect {
        #[serde(rename = "serverName")]
        server_name: String,
    },
    McpToggle {
        #[serde(rename = "serverName")]
        server_name: String,
        enabled: bool,
    },
    /// Replaces the servers that the host has added. Those from flags and files stay.
    McpSetServers {
        servers: McpServers,
    },
    /// JSON-RPC that a server inside the host sends unasked.
    McpMessage {
        server_name: String,
        message: Value,
    },
    McpReadResource {
        #[serde(rename = "serverName", alias = "server_name")]
        server_name: String,
        uri: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum McpState {
    Pending,
    Connected,
    Failed,
    Disabled,
}

/// Where a server was named.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum McpScope {
    User,
    Project,
    Plugin,
    Flag,
    /// By the host, over the protocol.
    Dynamic,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct McpServerState {
    pub name: String,
    pub status: McpState,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct McpServerStatus {
    pub name: String,
    pub status: McpState,
    pub scope: McpScope,
    /// Without `env` and `headers`, which often hold credentials.
    pub config: McpServerConfig,
    pub server_info: Option<Value>,
    pub error: Option<String>,
    pub tools: Vec<McpToolInfo>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct McpToolInfo {
    /// As the server knows it.
    pub name: String,
    pub annotations: Value,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct McpChanges {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub errors: BTreeMap<String, String>,
}
