//! What a tool may ask of the turn that calls it.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ToolError, ToolOutput};

#[async_trait]
pub trait Caller: Send + Sync {
    /// Runs a subagent of the type `kind`.
    async fn delegate(&self, kind: String, task: Delegation, call_id: String) -> Result<ToolOutput, ToolError>;

    /// The skill's text, filled in.
    async fn use_skill(&self, name: &str, arguments: &str) -> Result<String, ToolError>;

    fn set_planning(&self, is_on: bool);
}

#[derive(Deserialize, JsonSchema)]
pub struct Delegation {
    /// A few words, for the user
    #[serde(default)]
    pub description: String,
    /// The whole task, with all that it needs to know
    pub prompt: String,
    /// general-purpose by default
    pub subagent_type: Option<String>,
    /// By default, its type's or yours
    pub model: Option<String>,
    /// Return at once; its report comes later
    pub run_in_background: Option<bool>,
}
