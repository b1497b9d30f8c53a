//! What a session owes its host: the prompts that have no result yet. It outlives a panic of the actor.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;
use uuid::Uuid;

use super::{
    chores::Chores,
    queue::{Queue, Queued, check_prompt},
    running::Running,
    settlement::{Totals, result_frame},
};
use crate::{
    agent::{Input, Intent, Outbox, Purse, Tally},
    config::Thinking,
    event::{Bill, Event, Prompt, PromptLabel, Responder},
    protocol::{ErrorCode, Failure, NoticeLevel, PromptState, SystemEvent},
};

#[derive(Default)]
pub(super) struct Ledger {
    pub queue: Arc<Mutex<Queue>>,
    pub running: Option<Running>,
    pub chores: Chores,
    /// The host's choice, if it has made one.
    pub model: Option<String>,
    pub thinking: Option<Thinking>,
    pub bill: Bill,
    pub purse: Arc<Mutex<Purse>>,
    /// A prompt with one of these starts no turn.
    pub known_uuids: HashSet<String>,
    /// These may be in the journal already, so a resend needs a row with another uuid.
    pub stored_uuids: HashSet<String>,
    /// No more prompts will be taken.
    pub closing: bool,
    /// Another writer has had the session, so all that is known of it here is stale, and it closes.
    pub taken_over: Option<Failure>,
    /// Those who asked for the end, and are answered after it.
    pub waiting_for_end: Vec<Responder>,
}

impl Ledger {
    /// Queues the prompt or answers it, and says whether it will run.
    pub fn accept(&mut self, outbox: &Outbox, prompt: Prompt, model: String) -> bool {
        let Prompt { content, label, priority, should_query, is_literal } = prompt;
        if let Some(uuid) = label.uuid.as_ref().filter(|uuid| self.known_uuids.contains(*uuid)) {
            let content = format!("the prompt {uuid} was taken before, so it starts no turn");
            outbox.system_reply(SystemEvent::Informational { content, level: NoticeLevel::Warning });
            return false;
        }
        let ending = || Failure::new(ErrorCode::SessionEnded, "the session is ending");
        let room = if self.closing { Err(ending()) } else { self.queue.lock().check_room(&content) };
        if let Err(failure) = room {
            self.settle_unrun(outbox, label, failure);
            return false;
        }
        let command = Intent::of_command(&content).filter(|_| !is_literal);
        let intent = if should_query { command.unwrap_or(Intent::Ask) } else { Intent::Record };
        let uuid = label.uuid.clone().filter(|uuid| !self.stored_uuids.contains(uuid));
        let (uuid, refusal) = (uuid.unwrap_or_else(|| Uuid::new_v4().to_string()), check_prompt(&content).err());
        let will_run = refusal.is_none();
        self.known_uuids.extend(label.uuid.clone());
        outbox.receipt(label.uuid.as_deref(), PromptState::Queued);
        self.queue.lock().push(Queued {
            input: Input { uuid, host_uuid: label.uuid.clone(), content, intent, is_literal },
            label,
            priority,
            model,
            refusal,
        });
        will_run
    }

    /// The next prompt that should run. Those before it that should not are settled.
    pub fn next_to_run(&mut self, outbox: &Outbox) -> Option<Queued> {
        loop {
            let mut prompt = self.queue.lock().pop()?;
            let Some(failure) = prompt.refusal.take() else { return Some(prompt) };
            self.forget(prompt.label.uuid.as_slice());
            self.settle_unrun(outbox, prompt.label, failure);
        }
    }

    /// Settles prompts that were taken out of the queue. They get no result.
    pub fn settle_withdrawn(&mut self, outbox: &Outbox, uuids: &[String]) {
        self.forget(uuids);
        uuids.iter().for_each(|uuid| outbox.receipt(Some(uuid), PromptState::Cancelled));
    }

    /// Sends the running turn's result. Its task must have ended.
    pub fn settle_running(&mut self, outbox: &Outbox, outcome: Result<(), Failure>) {
        let Some(running) = self.running.take() else { return };
        let mut tally = std::mem::take(&mut *running.tally.lock());
        self.purse.lock().settle_into(&mut tally);
        if tally.cleared {
            (self.bill, tally.bill) = Default::default();
        }
        tally.bill.by_model().for_each(|spend| self.bill.add(spend));
        let labels: Vec<PromptLabel> = [running.label].into_iter().chain(self.queue.lock().joined.drain(..)).collect();
        if outcome
            .as_ref()
            .is_err_and(|failure| matches!(failure.code, ErrorCode::StoreFailed | ErrorCode::InternalError))
        {
            // They were lost through no fault of the host's, so it may send them again.
            let lost: Vec<String> = labels.iter().filter_map(|label| label.uuid.clone()).collect();
            self.forget(&lost);
            self.stored_uuids.extend(lost);
        }
        let mut frame = result_frame(&labels, outcome, tally, self.totals(), outbox.stamp());
        frame.duration_ms = running.started.elapsed().as_millis() as u64;
        outbox.send(Event::Result(frame));
        labels.iter().for_each(|label| outbox.receipt(label.uuid.as_deref(), PromptState::Completed));
    }

    fn settle_unrun(&mut self, outbox: &Outbox, label: PromptLabel, failure: Failure) {
        let frame =
            result_frame(std::slice::from_ref(&label), Err(failure), Tally::default(), self.totals(), outbox.stamp());
        outbox.reply(Event::Result(frame));
        outbox.receipt(label.uuid.as_deref(), PromptState::Completed);
    }

    /// Lets the host send them again.
    fn forget(&mut self, uuids: &[String]) {
        for uuid in uuids {
            self.known_uuids.remove(uuid);
        }
    }

    fn totals(&self) -> Totals<'_> {
        Totals { bill: &self.bill, queued: self.queue.lock().len() }
    }
}
