//! What a session owes its host: the prompts that have no result yet. It outlives a panic of the actor.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::{task::JoinHandle, time::Instant};

use super::settlement::{Totals, result_frame};
use crate::{
    agent::{Agent, Conversation, Halt, Tally},
    event::{Bill, Event, PromptLabel, Responder},
    protocol::{Block, Content, ErrorCode, Failure, ImageSource},
};

const MAX_QUEUED_PROMPTS: usize = 10_000;
const MAX_QUEUED_BYTES: usize = 256 << 20;

pub(super) struct Queued {
    pub label: PromptLabel,
    pub content: Content,
    /// As it was when the prompt came, so that `set_model` keeps its place among the prompts.
    pub model: String,
    /// Why it will not run. It still waits for its place, so that results come in the order of their prompts.
    pub refusal: Option<Failure>,
}

pub(super) struct Running {
    pub label: PromptLabel,
    pub started: Instant,
    pub halt: Halt,
    pub tally: Arc<Mutex<Tally>>,
    pub task: JoinHandle<TurnEnd>,
}

/// The conversation comes back unless it can no longer be trusted to match the journal.
pub(super) type TurnEnd = (Option<Conversation>, Result<(), Failure>);

#[derive(Default)]
pub(super) struct Ledger {
    queue: VecDeque<Queued>,
    queued_bytes: usize,
    pub running: Option<Running>,
    /// The host's choice, if it has made one.
    pub model: Option<String>,
    pub bill: Bill,
    pub spent_since_opening_usd: f64,
    /// A prompt with one of these starts no turn.
    pub known_uuids: HashSet<String>,
    /// These may be in the journal already, so a resend needs a row with another uuid.
    pub resendable_uuids: HashSet<String>,
    /// No more prompts will be taken.
    pub closing: bool,
    /// Those who asked for the end, and are answered after it.
    pub waiting_for_end: Vec<Responder>,
}

impl Ledger {
    pub fn check_room(&self, content: &Content) -> Result<(), Failure> {
        if self.queue.len() < MAX_QUEUED_PROMPTS && self.queued_bytes + weight(content) <= MAX_QUEUED_BYTES {
            return Ok(());
        }
        let message = "10,000 prompts or 256 MiB are waiting already; send this one again after a result";
        Err(Failure::new(ErrorCode::QueueFull, message))
    }

    pub fn enqueue(&mut self, prompt: Queued) {
        self.queued_bytes += weight(&prompt.content);
        self.known_uuids.extend(prompt.label.uuid.clone());
        self.queue.push_back(prompt);
    }

    /// The next prompt that should run. Those before it that should not are settled.
    pub fn next_to_run(&mut self, agent: &Agent) -> Option<Queued> {
        loop {
            let mut prompt = self.queue.pop_front()?;
            self.queued_bytes -= weight(&prompt.content);
            let Some(failure) = prompt.refusal.take() else { return Some(prompt) };
            // It never reached the journal, so the host may send it again.
            if let Some(uuid) = &prompt.label.uuid {
                self.known_uuids.remove(uuid);
            }
            self.settle_unrun(agent, prompt.label, failure);
        }
    }

    pub fn cancel_queue(&mut self, reason: &Failure) {
        for prompt in &mut self.queue {
            prompt.refusal.get_or_insert_with(|| reason.clone());
        }
    }

    /// Of the prompts that will still run.
    pub fn queued_uuids(&self) -> Vec<String> {
        self.queue
            .iter()
            .filter(|prompt| prompt.refusal.is_none())
            .filter_map(|prompt| prompt.label.uuid.clone())
            .collect()
    }

    /// For a prompt that was lost through no fault of the host's.
    pub fn allow_resend(&mut self, uuid: String) {
        self.known_uuids.remove(&uuid);
        self.resendable_uuids.insert(uuid);
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_none() && self.queue.is_empty()
    }

    /// Sends the running turn's result. Its task must have ended.
    pub fn settle_running(&mut self, agent: &Agent, outcome: Result<(), Failure>) {
        let Some(running) = self.running.take() else { return };
        let tally = std::mem::take(&mut *running.tally.lock());
        tally.bill.by_model().for_each(|spend| self.bill.add(spend));
        self.spent_since_opening_usd += tally.bill.cost_usd().unwrap_or_default();
        if outcome
            .as_ref()
            .is_err_and(|failure| matches!(failure.code, ErrorCode::StoreFailed | ErrorCode::InternalError))
        {
            running.label.uuid.clone().into_iter().for_each(|uuid| self.allow_resend(uuid));
        }
        let mut frame = result_frame(running.label, outcome, tally, self.totals(), agent.outbox.stamp());
        frame.duration_ms = running.started.elapsed().as_millis() as u64;
        agent.outbox.send(Event::Result(frame));
    }

    /// Sends the result of a prompt that never ran.
    pub fn settle_unrun(&mut self, agent: &Agent, label: PromptLabel, failure: Failure) {
        let frame = result_frame(label, Err(failure), Tally::default(), self.totals(), agent.outbox.stamp());
        agent.outbox.reply(Event::Result(frame));
    }

    fn totals(&self) -> Totals<'_> {
        Totals { bill: &self.bill, queued: self.queue.len() }
    }
}

fn weight(content: &Content) -> usize {
    let of_block = |block: &Block| match block {
        Block::Image { source: ImageSource::Base64 { data: text, .. } | ImageSource::Url { url: text } } => text.len(),
        block => block.as_text().map_or(0, str::len),
    };
    match content {
        Content::Text(text) => text.len(),
        Content::Blocks(blocks) => blocks.iter().map(of_block).sum(),
    }
}
