//! The turn loop: take input, stream a reply, run tools, repeat.

use std::sync::Arc;

use serde_json::Value;
use uuid::Uuid;

use super::{Agent, Assignment, Conversation, Input, Intent, limits, tool_calls::Call};
use crate::{
    history::note,
    protocol::{Block, Content, ErrorCode, Failure, UserFrame},
    provider::{Relay, Stop},
    store::Entry,
};

/// Replies in a row that may stop short before the turn gives up.
const MAX_CONTINUATIONS: u32 = 3;
const CUT_OFF_NOTE: &str = "Your reply was cut off by a limit. Go on exactly where it stopped.";

pub(super) struct Turn<'a> {
    pub agent: &'a Arc<Agent>,
    pub job: &'a Arc<Assignment>,
    pub conversation: &'a mut Conversation,
    /// The blocks of the prompts that this turn answers.
    pub requests: Vec<Block>,
    /// The host's uuids for the prompts that the result will name.
    pub host_uuids: Vec<String>,
    pub compaction_failed: bool,
    pub stop_was_refused: bool,
    pub invalid_outputs: u32,
}

/// Runs one prompt to its end. The answer is in the assignment's tally.
pub async fn run_turn(
    agent: &Arc<Agent>,
    conversation: &mut Conversation,
    job: &Arc<Assignment>,
    input: Input,
) -> Result<(), Failure> {
    *agent.skill_rules.lock() = Default::default();
    let requests = std::mem::take(&mut conversation.unanswered);
    let mut turn = Turn {
        agent,
        job,
        conversation,
        requests,
        host_uuids: input.host_uuid.iter().cloned().collect(),
        compaction_failed: false,
        stop_was_refused: false,
        invalid_outputs: 0,
    };
    if input.intent == Intent::Clear {
        agent.fire_session_end("clear").await;
        turn.conversation.start_afresh(agent).await?;
        job.tally.lock().cleared = true;
    }
    let name = agent.lineage.as_ref().map_or("helmline", |lineage| &lineage.kind);
    let span = job.trace.turn(name, agent.outbox.session_id(), job.model(), &agent.config.model, &agent.env());
    turn.begin(input.intent == Intent::Clear).await;
    let outcome = match input.intent.clone() {
        Intent::Ask | Intent::HearReports => turn.answer(input).await,
        Intent::Record => {
            turn.take_prompts(vec![input]).await.map(|_| turn.conversation.unanswered = turn.requests.clone())
        }
        Intent::Compact(focus) => turn.compact_on_request(&focus).await,
        // With a first row it is stored, and `--continue` finds it.
        Intent::Clear => turn.record_news().await,
    };
    let outcome = turn.record_ending(&outcome).await.and(outcome);
    span.end_turn(&outcome, job.tally.lock().bill.usage(), &agent.env());
    outcome
}

impl Turn<'_> {
    async fn answer(&mut self, input: Input) -> Result<(), Failure> {
        self.job.tally.lock().owes_output = self.agent.output.as_ref().inspect(|output| drop(output.take())).is_some();
        let is_prompt = input.intent != Intent::HearReports;
        if !is_prompt {
            self.record_news().await?;
        } else if !self.take_prompts(vec![input]).await? {
            return Err(Failure::new(ErrorCode::HookStopped, "a hook rejected the prompt"));
        }
        self.fetch_files().await?;
        if is_prompt && self.is_for_pipeline().await? {
            return Box::pin(self.answer_with_pipeline()).await;
        }
        let (mut short_stops, mut continues_text) = (0, false);
        loop {
            self.host_is_ready().await?;
            limits::check(self.agent, self.job)?;
            self.take_steering().await?;
            self.compact_if_nearly_full().await?;
            let (stop, calls) = self.ask_model(continues_text).await?;
            short_stops = if stop == Stop::Finished { 0 } else { short_stops + 1 };
            continues_text = stop != Stop::Finished && calls.is_empty();
            if let Some(failure) = failure_of(stop, short_stops, &calls, self.job) {
                self.decline(calls, &failure).await?;
                return Err(failure);
            }
            let is_done = match stop {
                _ if !calls.is_empty() => {
                    let tools = self.run_tools(calls).await?;
                    self.ends_with_calls(&tools).await?
                }
                Stop::Finished => self.ends_with_reply().await?,
                Stop::Paused => false,
                _ => self.record([super::note(CUT_OFF_NOTE)]).await.map(|()| false)?,
            };
            if is_done {
                return Ok(());
            }
            if stop == Stop::ContextFull {
                self.make_room(context_full()).await?;
            }
        }
    }

    /// Lets waiting prompts join, if the turn can still answer them, and says whether any wants an answer.
    pub async fn take_steering(&mut self) -> Result<bool, Failure> {
        let can_go_on = self.job.halt.check().and_then(|()| limits::check(self.agent, self.job)).is_ok();
        let joining = if can_go_on { (self.job.steering)() } else { Vec::new() };
        self.host_uuids.extend(joining.iter().filter_map(|input| input.host_uuid.clone()));
        let asks = joining.iter().any(|input| input.intent == Intent::Ask);
        Ok(self.take_prompts(joining).await? && asks)
    }

    /// Also stores what model calls have cost, and which files the model has seen, since the last time.
    pub async fn record(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<(), Failure> {
        let spends = std::mem::take(&mut self.job.tally.lock().unrecorded).into_iter().map(Entry::Spend);
        let seen = Some(self.agent.workspace.newly_seen()).filter(|files| !files.is_empty()).map(Entry::Seen);
        self.conversation.record(self.agent, entries.into_iter().chain(spends).chain(seen).collect()).await
    }

    pub async fn record_news(&mut self) -> Result<(), Failure> {
        let news = self.news();
        self.record(news).await
    }

    /// Waits while the host reads slowly.
    pub async fn host_is_ready(&self) -> Result<(), Failure> {
        self.job.halt.unless_requested(self.agent.outbox.ready()).await
    }

    pub fn user_frame(&self, content: Content, tool_use_result: Option<Value>) -> UserFrame {
        UserFrame {
            tool_use_result,
            ..UserFrame::new(content, Uuid::new_v4().to_string(), self.agent.outbox.session_id())
        }
    }

    /// Tells the model, and the host's transcript, if the turn was cut short.
    async fn record_ending(&mut self, outcome: &Result<(), Failure>) -> Result<(), Failure> {
        if !self.conversation.matches_journal() {
            return Ok(());
        }
        let halt = outcome.as_ref().err().filter(|_| self.job.halt.check() == *outcome && !self.requests.is_empty());
        let text = halt.map(|halt| match halt.code {
            ErrorCode::Interrupted | ErrorCode::Superseded => note::interrupted(self.job.tally.lock().running_tools),
            _ => note::stopped(&halt.message),
        });
        let note = text.map(|text| Entry::User(self.user_frame(Content::Blocks(vec![Block::text(text)]), None)));
        let settled = Some(std::mem::take(&mut self.host_uuids)).filter(|uuids| !uuids.is_empty()).map(Entry::Settled);
        self.record(note.into_iter().chain(settled)).await
    }
}

fn context_full() -> Failure {
    Failure::new(ErrorCode::ContextOverflow, "the reply filled the model's context window")
}

/// The failure that a reply amounts to, if any.
fn failure_of(stop: Stop, short_stops: u32, calls: &[Call], job: &Assignment) -> Option<Failure> {
    let tally = job.tally.lock();
    let (code, message) = match stop {
        // After some work, a model may have nothing to add. Before any, it has not answered.
        Stop::Finished if tally.replies == 1 && calls.is_empty() && tally.text.trim().is_empty() => {
            (ErrorCode::InvalidReply, "the model's reply was empty".into())
        }
        Stop::ContextFull if short_stops > MAX_CONTINUATIONS => return Some(context_full()),
        Stop::OutputLimit | Stop::Paused if short_stops > MAX_CONTINUATIONS => {
            (ErrorCode::OutputLimit, "the replies kept hitting the model's output limit".into())
        }
        Stop::Finished | Stop::OutputLimit | Stop::Paused | Stop::ContextFull => return None,
        Stop::Refused => {
            let why = tally.stop_explanation.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
            (ErrorCode::Refusal, format!("the model refused to go on{why}"))
        }
        Stop::Unknown => {
            let reason = tally.stop_reason.as_deref().unwrap_or("none");
            (ErrorCode::InvalidReply, format!("the reply stopped for an unknown reason: {reason}"))
        }
    };
    Some(Failure::new(code, message))
}
