//! Permission modes, and asking the host for approval.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PermissionMode {
    /// Reads and read-only commands in the workspace run; the rest asks.
    #[default]
    #[serde(alias = "standard", alias = "manual")]
    Default,
    /// Edits in the workspace run too.
    #[serde(alias = "accept_edits", alias = "auto-accept")]
    AcceptEdits,
    /// Nothing with effects runs.
    Plan,
    /// Denies whatever would ask.
    #[serde(alias = "dont_ask")]
    DontAsk,
    /// A model judges what would ask. In doubt or on error, it asks.
    Auto,
    /// All runs, except what a deny rule names.
    #[serde(alias = "bypass_permissions", alias = "accept-all")]
    BypassPermissions,
}

impl std::fmt::Display for PermissionMode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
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
    /// Set if a subagent makes the call.
    pub agent_id: Option<String>,
    /// Updates that would let such a call run without asking. The host may send them back in `updatedPermissions`.
    pub permission_suggestions: Vec<PermissionUpdate>,
}

/// The host's answer. Anything that does not parse as one denies.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "behavior", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Approval {
    Allow {
        /// Runs in place of the model's input, unless a deny rule names it.
        updated_input: Option<Value>,
        updated_permissions: Option<Vec<PermissionUpdate>>,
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

/// What made a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    Rule,
    Mode,
    Host,
    Hook,
    /// The model that judges in mode `auto`.
    Judge,
    /// The call needed approval, and there was nobody to ask.
    NoApprover,
    /// The check itself failed.
    Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Behavior {
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PermissionUpdate {
    #[serde(flatten)]
    pub change: PermissionChange,
    #[serde(default)]
    pub destination: Destination,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum PermissionChange {
    AddRules {
        rules: Vec<RuleValue>,
        behavior: Behavior,
    },
    /// Replaces the rules of this behavior that came from the destination.
    ReplaceRules {
        rules: Vec<RuleValue>,
        behavior: Behavior,
    },
    RemoveRules {
        rules: Vec<RuleValue>,
        behavior: Behavior,
    },
    SetMode {
        mode: PermissionMode,
    },
    AddDirectories {
        directories: Vec<String>,
    },
    RemoveDirectories {
        directories: Vec<String>,
    },
}

/// Where a rule lives. An update applies at once; for a settings file it is also saved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Destination {
    #[default]
    Session,
    CliArg,
    LocalSettings,
    ProjectSettings,
    UserSettings,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RuleValue {
    pub tool_name: String,
    /// What stands between the parentheses.
    pub rule_content: Option<String>,
}

impl std::fmt::Display for RuleValue {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.rule_content {
            Some(content) => write!(formatter, "{}({content})", self.tool_name),
            None => formatter.write_str(&self.tool_name),
        }
    }
}
