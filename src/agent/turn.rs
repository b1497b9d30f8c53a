//! The turn loop: take input, stream a reply, run tools, repeat.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Agent, Conversation, Halt, Tally};
use crate::{
    protocol::{Content, ErrorCode, Failure, Role, UserFrame, UserMessage},
    provider::{Relay, Stop},
    store::Entry,
};

/// Replies in a row that may stop short before the turn gives up.
const MAX_CONTINUATIONS: u32 = 3;
const CUT_OFF_NOTE: &str =
    "<system-note>Your reply hit the output limit. Go on exactly where it stopped.</system-note>";

/// What the session gives a turn to do.
pub struct Assignment {
    pub uuid: String,
    pub model: String,
    /// Since the session opened, for the budget.
    pub spent_before_usd: f64,
    pub halt: Halt,
    pub tally: Arc<Mutex<Tally>>,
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
        let mut continuations = 0;
        loop {
            self.host_is_ready().await?;
            self.check_limits()?;
            let (stop, calls) = self.ask_model(continuations > 0).await?;
            if let Some(failure) = failure_of(stop, self.job) {
                self.decline(calls, &failure).await?;
                return Err(failure);
            }
            if !calls.is_empty() {
                continuations = 0;
                self.run_tools(calls).await?;
            } else if stop == Stop::Finished {
                return Ok(());
            } else if continuations == MAX_CONTINUATIONS {
                return Err(Failure::new(ErrorCode::OutputLimit, "the reply kept hitting the model's output limit"));
            } else {
                continuations += 1;
                self.record((stop == Stop::OutputLimit).then(|| Entry::Note(CUT_OFF_NOTE.into()))).await?;
            }
        }
    }

    pub async fn record(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<(), Failure> {
        self.conversation.record(self.agent, entries.into_iter().collect()).await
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
        self.record([self.user_frame(Content::Blocks(vec![crate::protocol::Block::text(text)]), None)]).await
    }
}

/// The failure that a reply's stop reason amounts to, if any.
fn failure_of(stop: Stop, job: &Assignment) -> Option<Failure> {
    let (code, message) = match stop {
        Stop::Finished | Stop::OutputLimit | Stop::Paused => return None,
        Stop::Refused => (ErrorCode::Refusal, "the model refused to go on".into()),
        Stop::ContextFull => (ErrorCode::ContextOverflow, "the reply filled the model's context window".into()),
        Stop::Unknown => {
            let reason = job.tally.lock().stop_reason.clone().unwrap_or("none".into());
            (ErrorCode::InvalidReply, format!("the reply stopped for an unknown reason: {reason}"))
        }
    };
    Some(Failure::new(code, message))
}
