//! Slash commands and skills: turning a name and its arguments into text for the model.

use std::sync::Arc;

use serde_json::json;

use super::{Agent, Assignment, tool_calls::Round, turn::Turn};
use crate::{
    extension::library::{self, Library, Piece, Skill},
    permission::escape_path,
    protocol::{Block, ErrorCode, Failure, ToolUse},
    support::task::blocking,
};

const MAX_INLINE_COMMANDS: usize = 32;

impl Turn<'_> {
    /// What a prompt stands for, if it is a command. Other text that starts with a slash may be a path.
    pub(super) async fn expand_command(&self, prompt: &[Block]) -> Result<Vec<Block>, Failure> {
        let text = prompt.iter().find_map(Block::as_text).and_then(|text| text.trim().strip_prefix('/'));
        let Some(text) = text else { return Ok(Vec::new()) };
        let (name, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (agent, library) = (self.agent, self.agent.library());
        if let Some((_, skill)) = Library::find(&library.skills, name).filter(|(_, skill)| skill.is_for_user) {
            if let Some(reason) = agent.policy().denial_of("Skill", &skill.command.name) {
                return Err(Failure::new(ErrorCode::InvalidPrompt, format!("/{name} was denied: {reason}")));
            }
            return Ok(vec![Block::text(use_skill(agent, self.job, skill, arguments.trim()).await?)]);
        }
        match agent.commons.servers.prompts().iter().find(|prompt| prompt.command.name == name) {
            Some(prompt) => {
                self.job.halt.unless_requested(prompt.fetch(library::words_of(arguments), &agent.workspace)).await?
            }
            None => Ok(Vec::new()),
        }
    }
}

/// The skill's text. Its rules hold from here to the end of the turn.
pub(super) async fn use_skill(
    agent: &Arc<Agent>,
    job: &Arc<Assignment>,
    skill: &Skill,
    arguments: &str,
) -> Result<String, Failure> {
    let name = &skill.command.name;
    let failed = |error: &dyn std::fmt::Display| {
        Failure::new(ErrorCode::InvalidPrompt, format!("/{name} cannot be used: {error}"))
    };
    let own = skill.clone();
    let text = blocking(move || own.load()).await.map_err(|error| failed(&error))?;
    let pieces = library::fill(&text, arguments).map_err(|error| failed(&error))?;
    if pieces.iter().filter(|piece| matches!(piece, Piece::Command(_))).count() > MAX_INLINE_COMMANDS {
        return Err(failed(&format!("it has over {MAX_INLINE_COMMANDS} commands")));
    }
    let own_files = skill.folder().filter(|_| skill.is_trusted).and_then(|folder| folder.canonicalize().ok());
    let mut rules = skill.rules.clone();
    rules.allow.extend(own_files.map(|folder| format!("Read(/{}/**)", escape_path(&folder))));
    agent.policy().adjusted(None, &rules.allow, &rules.deny).map_err(|failure| failed(&failure))?;
    agent.skill_rules.lock().add(rules);
    skill.notices.iter().for_each(|notice| agent.outbox.warn(notice.clone()));
    let (round, mut filled) = (Round { agent, job, user_requests: Vec::new() }, String::new());
    for piece in pieces {
        filled += &match piece {
            Piece::Text(text) => text,
            Piece::Command(command) => output_of(command, &round).await,
        };
    }
    job.halt.check()?;
    agent.env().hide_secrets(&mut filled);
    Ok(filled)
}

/// It is a Bash call like any other, with the same hooks, rules and approvals.
async fn output_of(command: String, round: &Round<'_>) -> String {
    let id = format!("toolu_{}", uuid::Uuid::new_v4().simple());
    match round.outcome(&ToolUse { id, name: "Bash".into(), input: json!({"command": command}) }.into()).await {
        Ok(output) => output.content.into_blocks().iter().filter_map(Block::as_text).collect(),
        Err(error) => format!("[`{command}` failed: {}]", error.0),
    }
}
