//! How full the model's context window is.

use super::Agent;
use crate::{
    history::size::tokens_of,
    protocol::{ContextCategory, ContextUsage},
    provider::ToolSpec,
    support::task::blocking,
};

/// As of the last entry, so that the host can ask while a turn has the conversation.
#[derive(Debug, Clone, Copy, Default)]
pub struct ContextSize {
    /// The provider's count of all, if it is known.
    pub(super) counted: Option<u64>,
    pub(super) messages: u64,
    pub(super) system_prompt: Option<u64>,
}

pub(super) fn window(agent: &Agent, model: &str) -> Option<u64> {
    agent.facts(model).context_window
}

/// Leaves room for the next reply and its tools' results.
pub(super) fn threshold(window: u64) -> u64 {
    window - window / 5
}

impl Agent {
    pub async fn context_usage(&self, model: String) -> ContextUsage {
        let size = *self.context.lock();
        let (config, policy) = (self.config.clone(), self.policy());
        let system_prompt = match size.system_prompt {
            Some(tokens) => tokens,
            None => tokens_of(blocking(move || super::instructions::system_prompt(&config, &policy)).await.text.len()),
        };
        let (tools, window) = (self.tool_tokens(), window(self, &model));
        let total_tokens = size.counted.unwrap_or(system_prompt + tools + size.messages);
        let parts = [
            ("System prompt", system_prompt, "gray", "used"),
            ("Tools", tools, "blue", "used"),
            ("Messages", total_tokens.saturating_sub(system_prompt + tools), "purple", "used"),
        ];
        let free = window.map(|window| ("Free space", window.saturating_sub(total_tokens), "white", "free"));
        ContextUsage {
            categories: parts
                .into_iter()
                .chain(free)
                .map(|(name, tokens, color, kind)| ContextCategory { name, tokens, color, kind })
                .collect(),
            total_tokens,
            max_tokens: window,
            raw_max_tokens: window,
            percentage: window.map(|window| total_tokens as f64 * 100.0 / window as f64),
            model,
            is_auto_compact_enabled: true,
            auto_compact_threshold: window.map(threshold),
            api_usage: None,
            grid_rows: Vec::new(),
            memory_files: Vec::new(),
            mcp_tools: Vec::new(),
            agents: Vec::new(),
        }
    }

    pub(super) fn tool_tokens(&self) -> u64 {
        let tools = self.offered_tools();
        let specs: Vec<&ToolSpec> = tools.iter().map(|tool| tool.spec()).collect();
        tokens_of(serde_json::to_vec(&specs).map_or(0, |encoded| encoded.len()))
    }
}
