//! The prompts that wait. The running turn shares this, to take those that steer it.

use std::collections::VecDeque;

use crate::{
    agent::{Input, Intent},
    event::PromptLabel,
    history::medium_bytes,
    protocol::{Block, Content, ErrorCode, Failure, Priority},
};

const MAX_PROMPTS: usize = 10_000;
const MAX_BYTES: usize = 256 << 20;

pub(super) struct Queued {
    pub label: PromptLabel,
    pub input: Input,
    pub priority: Priority,
    /// As it was when the prompt came, so that `set_model` keeps its place among the prompts.
    pub model: String,
    /// Why it will not run. It still waits for its place, so that results come in the order of their prompts.
    pub refusal: Option<Failure>,
}

impl Queued {
    /// The turn in which the model hears what subagents in the background have found.
    pub fn for_reports(model: String) -> Self {
        let label =
            PromptLabel { origin: Some(serde_json::json!({"kind": "task-notification"})), ..PromptLabel::default() };
        let (uuid, host_uuid, content) = Default::default();
        let input = Input { uuid, host_uuid, content, intent: Intent::HearReports, is_literal: true };
        Self { label, input, priority: Priority::Later, model, refusal: None }
    }
}

/// By priority, and within one in the order sent.
#[derive(Default)]
pub(super) struct Queue {
    waiting: VecDeque<Queued>,
    bytes: usize,
    /// Prompts that the running turn has taken in.
    pub joined: Vec<PromptLabel>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn check_room(&self, content: &Content) -> Result<(), Failure> {
        if self.waiting.len() < MAX_PROMPTS && self.bytes + weight(content) <= MAX_BYTES {
            return Ok(());
        }
        let message = "10,000 prompts or 256 MiB are waiting already; send this one again after a result";
        Err(Failure::new(ErrorCode::QueueFull, message))
    }

    pub fn push(&mut self, prompt: Queued) {
        self.bytes += weight(&prompt.input.content);
        self.waiting.insert(self.waiting.partition_point(|earlier| earlier.priority <= prompt.priority), prompt);
    }

    pub fn pop(&mut self) -> Option<Queued> {
        self.waiting.pop_front().inspect(|prompt| self.bytes -= weight(&prompt.input.content))
    }

    /// Removes the prompts that would run and that `is_withdrawn` picks by uuid, and returns those uuids.
    pub fn withdraw(&mut self, is_withdrawn: impl Fn(&str) -> bool) -> Vec<String> {
        let picked = self.take(|prompt| prompt.label.uuid.as_deref().is_some_and(&is_withdrawn));
        picked.into_iter().filter_map(|prompt| prompt.label.uuid).collect()
    }

    pub fn take_steering(&mut self) -> Vec<Queued> {
        if self.waiting.front().is_none_or(|first| first.priority == Priority::Later) {
            return Vec::new();
        }
        let taken = self.take(|prompt| {
            prompt.priority == Priority::Next && matches!(prompt.input.intent, Intent::Ask | Intent::Record)
        });
        self.joined.extend(taken.iter().map(|prompt| prompt.label.clone()));
        taken
    }

    pub fn refuse_all(&mut self, reason: &Failure) {
        for prompt in &mut self.waiting {
            prompt.refusal.get_or_insert_with(|| reason.clone());
        }
    }

    /// Of the prompts that will still run.
    pub fn uuids(&self) -> Vec<String> {
        self.waiting
            .iter()
            .filter(|prompt| prompt.refusal.is_none())
            .filter_map(|prompt| prompt.label.uuid.clone())
            .collect()
    }

    fn take(&mut self, is_wanted: impl Fn(&Queued) -> bool) -> Vec<Queued> {
        let (taken, left): (VecDeque<_>, _) =
            self.waiting.drain(..).partition(|prompt| prompt.refusal.is_none() && is_wanted(prompt));
        self.waiting = left;
        self.bytes -= taken.iter().map(|prompt| weight(&prompt.input.content)).sum::<usize>();
        taken.into()
    }
}

pub fn check_prompt(content: &Content) -> Result<(), Failure> {
    let is_blank = |text: &str| text.trim().is_empty();
    let is_usable = |block: &Block| block.as_text().is_some() || block.is_media();
    let fault = match content {
        Content::Text(text) if is_blank(text) => "the prompt is empty",
        Content::Blocks(blocks) if blocks.iter().all(|block| block.as_text().is_some_and(is_blank)) => {
            "the prompt is empty"
        }
        Content::Blocks(blocks) if !blocks.iter().all(is_usable) => {
            "a prompt can hold only text, image and document blocks"
        }
        _ => return Ok(()),
    };
    Err(Failure::new(ErrorCode::InvalidPrompt, fault))
}

fn weight(content: &Content) -> usize {
    let of_block = |block: &Block| block.as_text().map_or_else(|| medium_bytes(block), str::len);
    match content {
        Content::Text(text) => text.len(),
        Content::Blocks(blocks) => blocks.iter().map(of_block).sum(),
    }
}
