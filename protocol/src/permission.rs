//! Permission modes, and asking the host for approval.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PermissionMode {
    /// Reads in the workspace run; the rest asks.
    #[default]
    #[serde(alias = "standard", alias = "manual")]
    Default,
    /// Edits in the workspace run too.
    #[serde(alias = "accept_edits", alias = "auto-accept")]
    AcceptEdits,
    /// Nothing with effects runs without the host's approval.
    Plan,
    /// Denies whatever would ask.
    #[serde(alias = "dont_ask")]
    DontAsk,
    /// All runs, except what a deny rule names.
    #[serde(alias = "bypass_permissions", alias = "accept-all")]
    BypassPermissions,
}

impl std::str::FromStr for PermissionMode {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

/// Sent only with `permission_prompt_tool: "stdio"`.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CanUseTool {
    pub tool_name: String,
    pub input: Value,
    pub tool_use_id: String,
    /// Where a path outside the workspace really leads.
    pub blocked_path: Option<String>,
    pub decision_reason: String,
}

/// The host's answer. Anything that does not parse as one denies.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "behavior", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Approval {
    Allow {
        /// Runs in place of the model's input.
        updated_input: Option<Value>,
    },
    Deny {
        /// Shown to the model.
        message: Option<String>,
        /// Also ends the turn.
        interrupt: Option<bool>,
    },
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PermissionDenial {
    pub tool_name: String,
    pub tool_use_id: String,
    pub tool_input: Value,
}

/// What denied a call without asking the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DenialKind {
    Rule,
    Mode,
    /// The call needed approval, and there was nobody to ask.
    NoApprover,
    /// The check itself failed.
    Error,
}
