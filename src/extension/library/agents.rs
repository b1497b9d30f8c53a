//! The kinds of agent that a session can start, or be.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::document::Document;
use crate::protocol::{AgentDefinition, PermissionMode};

pub const DEFAULT_AGENT: &str = "general-purpose";
/// Added to every subagent's prompt.
pub const SUBAGENT_PROMPT: &str = include_str!("built_in/subagent.md");

#[derive(Debug, Clone)]
pub struct AgentKind {
    pub definition: AgentDefinition,
    /// From the user, the host or a trusted repository.
    pub is_trusted: bool,
}

impl AgentKind {
    pub(super) fn is_the_users(&self) -> bool {
        self.is_trusted && built_in().iter().all(|(_, kind)| kind.definition != self.definition)
    }
}

/// An empty prompt stands for the built-in one.
pub(super) fn built_in() -> [(String, AgentKind); 3] {
    let general = AgentDefinition { description: "For any task, with all of your tools.".into(), ..Default::default() };
    let reader = |description: &str, prompt: &str| AgentDefinition {
        description: description.into(),
        prompt: prompt.into(),
        tools: Some(["Read", "Glob", "Grep", "Bash"].map(Into::into).into()),
        permission_mode: Some(PermissionMode::Plan),
        ..Default::default()
    };
    let explore = reader(
        "Finds code and answers questions about it. Read-only.",
        "You search a repository to answer a question, and can change nothing. Search broadly first, several calls at once, then read only what matters.",
    );
    let plan = reader(
        "Works out the steps of a change. Read-only.",
        "You plan a change to a repository, and can change nothing yourself. Read the code that it touches, then give the steps in order, with their files, their risks and how to test them.",
    );
    [(DEFAULT_AGENT, general), ("Explore", explore), ("Plan", plan)]
        .map(|(name, definition)| (name.into(), AgentKind { definition, is_trusted: true }))
}

pub(super) fn define(document: &Document) -> Result<AgentDefinition, String> {
    fn field<T: DeserializeOwned>(document: &Document, key: &str) -> Result<Option<T>, String> {
        let Some(text) = document.text(key) else { return Ok(None) };
        // `"5"` is 5, and `High` is high.
        let value = serde_json::from_str(&text).or_else(|_| serde_json::from_value(text.clone().into()));
        let value = value.or_else(|_| serde_json::from_value(text.to_lowercase().into()));
        value.map_err(|error| format!("its {key}: {error}"))
    }
    let servers = document.value("mcpservers").cloned();
    Ok(AgentDefinition {
        description: document.description(),
        prompt: document.body.clone(),
        tools: document.list("tools").or(document.list("allowedtools")),
        disallowed_tools: document.list("disallowedtools"),
        model: document.text("model"),
        skills: document.list("skills"),
        mcp_servers: servers.map(|servers| if let Value::Array(list) = servers { list } else { vec![servers] }),
        max_turns: field(document, "maxturns")?,
        background: document.flag("background"),
        effort: field(document, "effort")?,
        permission_mode: field(document, "permissionmode")?,
        hooks: document.value("hooks").cloned(),
    })
}
