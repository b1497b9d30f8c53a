//! A server's prompts, as slash commands.

use std::time::Duration;

use rmcp::{
    Peer, RoleClient,
    model::{self, GetPromptRequestParams},
};
use serde_json::{Map, json};

use super::{client::describe, content, remote_tool::plain_name};
use crate::{
    protocol::{Block, ErrorCode, Failure, SlashCommand},
    tool::Workspace,
};

pub(super) const REQUEST_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Prompt {
    pub command: SlashCommand,
    own_name: String,
    arguments: Vec<String>,
    peer: Peer<RoleClient>,
}

impl Prompt {
    pub(super) fn new(server: &str, prompt: model::Prompt, peer: &Peer<RoleClient>) -> Self {
        let arguments: Vec<String> = prompt.arguments.into_iter().flatten().map(|argument| argument.name).collect();
        let command = SlashCommand {
            name: plain_name(&format!("mcp__{server}__{}", prompt.name)),
            description: prompt.description.unwrap_or_default(),
            argument_hint: arguments.iter().map(|name| format!("<{name}>")).collect::<Vec<_>>().join(" "),
        };
        Self { command, own_name: prompt.name, arguments, peer: peer.clone() }
    }

    /// Each argument takes one of `words`, and the last takes all that are left.
    pub async fn fetch(&self, mut words: Vec<String>, workspace: &Workspace) -> Result<Vec<Block>, Failure> {
        let rest = words.split_off(self.arguments.len().saturating_sub(1).min(words.len()));
        words.extend((!rest.is_empty()).then(|| rest.join(" ")));
        let arguments: Map<_, _> = self.arguments.iter().cloned().zip(words.into_iter().map(Into::into)).collect();
        let request = self.peer.get_prompt_once(GetPromptRequestParams::new(&self.own_name).with_arguments(arguments));
        let failed = |reason: String| Failure::new(ErrorCode::McpFailed, format!("/{}: {reason}", self.command.name));
        let answer = tokio::time::timeout(REQUEST_LIMIT, request).await.map_err(|_| failed("no answer came".into()))?;
        let model::GetPromptResponse::Complete(prompt) = answer.map_err(|error| failed(describe(error)))? else {
            return Err(failed("the server asks for more input".into()));
        };
        let parts: Vec<_> = prompt.messages.iter().map(|message| json!(message.content)).collect();
        let output = content::to_output(json!({"content": parts}), workspace).map_err(|error| failed(error.0))?;
        Ok(output.content.into_blocks())
    }
}
