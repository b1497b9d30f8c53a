//! What a session gives a turn to do.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{Halt, Tally};
use crate::{config::Reasoning, protocol::Content, telemetry::Trace};

pub struct Assignment {
    pub first_model: String,
    /// The model that has taken over, if one has.
    pub fallback: OnceLock<String>,
    pub reasoning: Reasoning,
    pub halt: Halt,
    pub trace: Trace,
    pub tally: Arc<Mutex<Tally>>,
    /// Takes the prompts that should join the turn now. Its result will name them.
    pub steering: Box<dyn Fn() -> Vec<Input> + Send + Sync>,
}

impl Assignment {
    pub fn new(model: String, reasoning: Reasoning, steering: Box<dyn Fn() -> Vec<Input> + Send + Sync>) -> Self {
        let (fallback, halt, tally) = Default::default();
        Self { first_model: model, fallback, reasoning, halt, trace: Trace::here(), tally, steering }
    }

    pub fn model(&self) -> &str {
        self.fallback.get().unwrap_or(&self.first_model)
    }
}

#[derive(Debug)]
pub struct Input {
    /// For its row in the journal.
    pub uuid: String,
    /// What the host knows it by.
    pub host_uuid: Option<String>,
    pub content: Content,
    pub intent: Intent,
    /// It is no slash command, however it reads.
    pub is_literal: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Intent {
    Ask,
    /// Add it to the conversation, and call no model.
    Record,
    /// With what the summary should focus on.
    Compact(String),
    Clear,
    /// No prompt: a subagent in the background has ended, and the model is to hear its report.
    HearReports,
}

impl Intent {
    /// The command that a prompt is, if any. Other text that starts with a slash may be a path.
    pub fn of_command(content: &Content) -> Option<Self> {
        let text = match content {
            Content::Text(text) => text,
            Content::Blocks(blocks) => blocks.first().filter(|_| blocks.len() == 1)?.as_text()?,
        };
        match text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), "")) {
            ("/compact", focus) => Some(Self::Compact(focus.trim().into())),
            ("/clear", "") => Some(Self::Clear),
            _ => None,
        }
    }
}
