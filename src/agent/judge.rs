//! Mode `auto`: a model judges a call that would ask. Only a plain yes allows.

use serde_json::{Value, json};

use super::{
    approval::Gate,
    attempt::{Aside, ask_aside},
    turn::Turn,
};
use crate::{
    history::{History, note},
    permission::Access,
    protocol::{Block, PermissionMode, Role},
    provider::Stop,
    support::text,
};

pub const INSTRUCTIONS: &str = include_str!("judge_prompt.md");
/// Leaves room for a model that thinks first.
const MAX_OUTPUT_TOKENS: u64 = 4096;
/// A call is judged whole or not at all.
const MAX_CALL_BYTES: usize = 64 << 10;
const MAX_REQUESTS: usize = 20;
const MAX_REQUEST_BYTES: usize = 8 << 10;

impl Turn<'_> {
    /// What the user wrote, if there is a judge to read it.
    pub(super) fn user_requests(&self) -> Vec<String> {
        match &self.agent.lineage {
            _ if self.agent.policy().mode() != PermissionMode::Auto => Vec::new(),
            Some(lineage) => lineage.user_requests.clone(),
            None => requests_in(&self.conversation.history),
        }
    }
}

/// Tool results are left out, since they are where hostile text comes in.
fn requests_in(history: &History) -> Vec<String> {
    let said =
        history.messages().iter().filter(|message| message.role == Role::User).flat_map(|message| &message.content);
    let requests = said.filter_map(Block::as_text).filter(|text| !note::is_own(text));
    let mut latest: Vec<String> =
        requests.rev().take(MAX_REQUESTS).map(|text| text::clip(text, MAX_REQUEST_BYTES).into()).collect();
    latest.reverse();
    latest
}

impl Gate<'_> {
    /// The error says why the judge did not allow the call.
    pub(super) async fn consult_judge(&self, input: &Value, access: &Access, concern: &str) -> Result<(), String> {
        let (agent, job) = (self.round.agent, self.round.job);
        if self.round.user_requests.is_empty() || input.to_string().len() > MAX_CALL_BYTES {
            return Err("it could not be shown the whole call".into());
        }
        let folder = if let Access::Shell { cwd, .. } = access { cwd } else { &agent.config.cwd };
        let case = json!({
            "user_requests": self.round.user_requests,
            "workspace": agent.config.cwd.to_string_lossy(),
            "call": {"tool": self.call.name, "input": input, "working_folder": folder.to_string_lossy()},
            "why_it_needs_approval": concern,
        });
        let aside = Aside {
            instructions: INSTRUCTIONS,
            text: case.to_string(),
            max_output_tokens: MAX_OUTPUT_TOKENS,
            max_retries: 0,
        };
        let reply = ask_aside(agent, job, aside).await.map_err(|failure| failure.message)?;
        match reply.text().trim() {
            "ALLOW" if Stop::of(reply.stop_reason.as_deref()) == Stop::Finished => Ok(()),
            other => Err(text::clip(other.trim_start_matches("ASK:").trim(), 300).into()),
        }
    }
}
