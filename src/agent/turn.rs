//! The turn loop: take input, stream a reply, run tools, repeat.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Agent, Conversation, Halt, Tally, limits, tool_calls::Call};
use crate::{
    event::Spend,
    protocol::{Block, Content, ErrorCode, Failure, Role, Usage, UserFrame, UserMessage},
    provider::{Relay, Stop, catalog},
    store::Entry,
};

/// Replies in a row that may stop short before the turn gives up.
const MAX_CONTINUATIONS: u32 = 3;
const CUT_OFF_NOTE: &str = "Your reply hit the output limit. Go on exactly where it stopped.";

/// What the session gives a turn to do.
pub struct Assignment {
    pub uuid: String,
    pub model: String,
    /// Since the session opened, for the budget.
    pub spent_before_usd: f64,
    pub halt: Halt,
    pub tally: Arc<Mutex<Tally>>,
}

impl Assignment {
    /// Counts what a model call reported, and whether that was all.
    pub(super) fn charge(&self, (usage, is_final): (Usage, bool)) {
        let cost_usd = catalog::find(&self.model).map(|model| model.cost_usd(usage));
        let spend = Spend { model: self.model.clone(), usage, cost_usd };
        let mut tally = self.tally.lock();
        tally.bill.add(&spend);
        tally.unrecorded.push(spend);
        tally.usage_incomplete |= !is_final;
    }
}

pub(super) struct Turn<'a> {
    pub agent: &'a Agent,
    pub job: &'a Assignment,
    pub conversation: &'a mut Conversation,
}

/// Runs one prompt to its end. The answer is in the assignment's tally.
pub async fn run_turn(
    agent: &Agent,
    conversation: &mut Conversation,
    job: &Assignment,
    prompt: Content,
) -> Result<(), Failure> {
    let mut turn = Turn { agent, job, conversation };
    turn.take_prompt(prompt).await?;
    let outcome = turn.run().await;
    if let Err(failure) = &outcome
        && job.halt.check() == outcome
    {
        turn.note_halt(failure).await?;
    }
    outcome
}

impl Turn<'_> {
    async fn run(&mut self) -> Result<(), Failure> {
        let (mut short_stops, mut continues_text) = (0, false);
        loop {
            self.host_is_ready().await?;
            limits::check(self.agent, self.job)?;
            let (stop, calls) = self.ask_model(continues_text).await?;
            short_stops = if stop == Stop::Finished { 0 } else { short_stops + 1 };
            continues_text = calls.is_empty();
            if let Some(failure) = failure_of(stop, short_stops, &calls, self.job) {
                self.decline(calls, &failure).await?;
                return Err(failure);
            }
            match stop {
                _ if !calls.is_empty() => self.run_tools(calls).await?,
                Stop::Finished => return Ok(()),
                Stop::OutputLimit => self.record([super::note(CUT_OFF_NOTE)]).await?,
                _ => {}
            }
        }
    }

    /// Also stores what model calls have cost since the last time.
    pub async fn record(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<(), Failure> {
        let spends = std::mem::take(&mut self.job.tally.lock().unrecorded);
        self.conversation
            .record(self.agent, entries.into_iter().chain(spends.into_iter().map(Entry::Spend)).collect())
            .await
    }

    /// Waits while the host reads slowly.
    pub async fn host_is_ready(&self) -> Result<(), Failure> {
        self.job.halt.unless_requested(self.agent.outbox.ready()).await
    }

    pub fn user_frame(&self, content: Content, tool_use_result: Option<serde_json::Value>) -> Entry {
        let (message, stamp) = (UserMessage { role: Role::User, content }, self.agent.outbox.stamp());
        Entry::User(UserFrame { message, parent_tool_use_id: None, tool_use_result, stamp })
    }

    /// Tells the model, and the host's transcript, that the turn was cut short. Hosts match the first two texts.
    async fn note_halt(&mut self, failure: &Failure) -> Result<(), Failure> {
        let text = match (failure.code, self.job.tally.lock().running_tools) {
            (ErrorCode::Interrupted, false) => "[Request interrupted by user]".into(),
            (ErrorCode::Interrupted, true) => "[Request interrupted by user for tool use]".into(),
            _ => format!("[Request stopped: {failure}]"),
        };
        self.record([self.user_frame(Content::Blocks(vec![Block::text(text)]), None)]).await
    }
}

/// The failure that a reply amounts to, if any.
fn failure_of(stop: Stop, short_stops: u32, calls: &[Call], job: &Assignment) -> Option<Failure> {
    let tally = job.tally.lock();
    let (code, message) = match stop {
        // After some work, a model may have nothing to add. Before any, it has not answered.
        Stop::Finished if tally.replies == 1 && calls.is_empty() && tally.text.trim().is_empty() => {
            (ErrorCode::InvalidReply, "the model's reply was empty".into())
        }
        Stop::OutputLimit | Stop::Paused if short_stops > MAX_CONTINUATIONS => {
            (ErrorCode::OutputLimit, "the replies kept hitting the model's output limit".into())
        }
        Stop::Finished | Stop::OutputLimit | Stop::Paused => return None,
        Stop::Refused => (ErrorCode::Refusal, "the model refused to go on".into()),
        Stop::ContextFull => (ErrorCode::ContextOverflow, "the reply filled the model's context window".into()),
        Stop::Unknown => {
            let reason = tally.stop_reason.as_deref().unwrap_or("none");
            (ErrorCode::InvalidReply, format!("the reply stopped for an unknown reason: {reason}"))
        }
    };
    Some(Failure::new(code, message))
}
