//! The one owner of a session's state. It waits only for its mailbox, its timers and the end of its turn, so that
//! control never waits for work.

use std::sync::Arc;

use tokio::{
    sync::{Notify, mpsc},
    time::Instant,
};
use uuid::Uuid;

use super::ledger::{Ledger, Queued, Running, TurnEnd};
use crate::{
    agent::{Agent, Assignment, Conversation, Halt, run_turn},
    event::{Command, Control, Event, Prompt, Responder},
    protocol::{
        Block, Content, ControlReply, Empty, ErrorCode, Failure, Initialized, ModelChoice, NoticeLevel,
        PROTOCOL_VERSION, PermissionMode, SystemEvent,
    },
    provider::{catalog, routing},
    support::task::{catch_panic, until},
};

const CAPABILITIES: [&str; 4] = ["channels", "error_frames", "prompt_queue", "result_correlation"];

pub(super) struct Actor<'a> {
    pub agent: &'a Arc<Agent>,
    pub ledger: &'a mut Ledger,
    pub commands: &'a mut mpsc::Receiver<Box<Command>>,
    pub turn_ended: &'a Notify,
    /// Absent while a turn has it, and when it must be read from the journal again.
    pub conversation: Option<Conversation>,
}

impl Actor<'_> {
    pub async fn run(mut self) {
        loop {
            if self.ledger.running.is_none() {
                self.ledger.next_to_run(self.agent).into_iter().for_each(|prompt| self.start_turn(prompt));
            }
            if self.ledger.closing && self.ledger.is_idle() {
                return;
            }
            let alarm = self.next_alarm();
            let mailbox_is_open = !(self.ledger.closing && self.commands.is_closed() && self.commands.is_empty());
            tokio::select! {
                biased;
                Some(end) = turn_end(&mut self.ledger.running) => self.finish_turn(end),
                command = self.commands.recv(), if mailbox_is_open => self.handle(command.map_or(Command::Drain, |c| *c)),
                () = until(alarm) => self.on_alarm(),
            }
        }
    }

    fn handle(&mut self, command: Command) {
        match command {
            Command::Prompt(prompt) => self.accept(prompt),
            Command::Drain => self.ledger.closing = true,
            Command::Control(Control::Describe, reply) => reply.send(Ok(self.describe())),
            Command::Control(Control::Interrupt { cancel_queued }, reply) => self.interrupt(cancel_queued, reply),
            Command::Control(Control::SetModel(model), reply) => {
                self.ledger.model = model;
                reply.send(Ok(ControlReply::Model { model: self.model() }));
            }
            Command::Control(Control::SetPermissionMode(mode), reply) => self.set_mode(mode, reply),
            Command::Control(Control::UpdateEnvironment(variables), reply) => {
                let applied = variables.keys().cloned().collect();
                let updated = self.agent.env.lock().update(variables);
                reply.send(updated.map(|()| ControlReply::Applied { applied }));
            }
            Command::Control(Control::StopTask(id), reply) => {
                self.agent.workspace.stop_task(&id, || reply.send(Ok(ControlReply::Done(Empty {}))));
            }
            Command::Control(Control::End(reason), reply) => {
                self.ledger.closing = true;
                self.ledger.waiting_for_end.push(reply);
                self.ledger.cancel_queue(&reason);
                self.halt_turn(reason);
            }
        }
    }

    fn accept(&mut self, Prompt { content, label }: Prompt) {
        if let Some(uuid) = label.uuid.as_ref().filter(|uuid| self.ledger.known_uuids.contains(*uuid)) {
            let content = format!("the prompt {uuid} was taken before, so it starts no turn");
            return self.agent.outbox.system_reply(SystemEvent::Informational { content, level: NoticeLevel::Warning });
        }
        if self.ledger.closing {
            let failure = Failure::new(ErrorCode::SessionEnded, "the session is ending");
            return self.ledger.settle_unrun(self.agent, label, failure);
        }
        match self.ledger.check_room(&content) {
            Ok(()) => {
                let refusal = check_prompt(&content).err();
                self.ledger.enqueue(Queued { label, content, model: self.model(), refusal });
            }
            Err(failure) => self.ledger.settle_unrun(self.agent, label, failure),
        }
    }

    fn interrupt(&mut self, cancel_queued: bool, reply: Responder) {
        let waiting = self.ledger.queued_uuids();
        let (still_queued, cancelled) = if cancel_queued { (Vec::new(), waiting) } else { (waiting, Vec::new()) };
        reply.send(Ok(ControlReply::Interrupted { still_queued, cancelled }));
        if cancel_queued {
            self.ledger.cancel_queue(&Halt::interrupt());
        }
        self.halt_turn(Halt::interrupt());
    }

    fn set_mode(&self, mode: PermissionMode, reply: Responder) {
        let changed = Arc::make_mut(&mut self.agent.policy.lock()).set_mode(mode);
        reply.send(changed.clone().map(|()| ControlReply::Mode { mode }));
        if changed.is_ok() {
            self.agent.outbox.system(SystemEvent::Status { status: None, permission_mode: Some(mode) });
        }
    }

    fn start_turn(&mut self, prompt: Queued) {
        let job = Assignment {
            uuid: prompt
                .label
                .uuid
                .clone()
                .filter(|uuid| !self.ledger.resendable_uuids.remove(uuid))
                .unwrap_or_else(|| Uuid::new_v4().to_string()),
            model: prompt.model,
            spent_before_usd: self.ledger.spent_since_opening_usd,
            halt: Halt::default(),
            tally: Arc::default(),
        };
        let (halt, tally) = (job.halt.clone(), job.tally.clone());
        let task = tokio::spawn(turn_task(self.agent.clone(), self.conversation.take(), job, prompt.content));
        self.ledger.running = Some(Running { label: prompt.label, started: Instant::now(), halt, tally, task });
    }

    fn finish_turn(&mut self, (conversation, outcome): TurnEnd) {
        self.conversation = conversation;
        self.turn_ended.notify_one();
        self.ledger.settle_running(self.agent, outcome);
    }

    fn halt_turn(&self, reason: Failure) {
        self.ledger.running.iter().for_each(|running| running.halt.request(reason.clone()));
    }

    fn deadline(&self) -> Option<Instant> {
        let running = self.ledger.running.as_ref().filter(|running| running.halt.check().is_ok())?;
        Some(running.started + self.agent.config.limits.timeout?)
    }

    fn next_alarm(&self) -> Option<Instant> {
        let keep_alive = self.ledger.running.as_ref().map(|running| self.agent.outbox.keep_alive_due(running.started));
        keep_alive.into_iter().chain(self.deadline()).min()
    }

    fn on_alarm(&self) {
        let now = Instant::now();
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.halt_turn(Failure::new(ErrorCode::Timeout, "the prompt ran out of time; --timeout raises the limit"));
        } else if self.next_alarm().is_some_and(|due| due <= now) {
            self.agent.outbox.send(Event::KeepAlive);
        }
    }

    fn model(&self) -> String {
        routing::model_id(&self.agent.config.model, self.ledger.model.as_deref(), &self.agent.env())
    }

    fn describe(&self) -> ControlReply {
        let choice = |model: &catalog::Model| {
            let [input, output, _] = model.prices;
            let description = format!("${input} in and ${output} out for a million tokens");
            ModelChoice { value: model.id, display_name: model.id, description }
        };
        ControlReply::Initialized(Initialized {
            protocol_version: PROTOCOL_VERSION,
            capabilities: CAPABILITIES.into(),
            helmline_version: crate::VERSION,
            session_id: self.agent.journal.session_id(),
            cwd: self.agent.config.cwd.to_string_lossy().into_owned(),
            model: self.model(),
            models: catalog::ALIASES.iter().filter_map(|(_, id)| catalog::find(id)).map(choice).collect(),
            pid: std::process::id(),
            settings_applied: true,
            ignored_options: self.agent.config.ignored_options.clone(),
        })
    }
}

/// Waits for the running turn, if there is one. Cancel safe.
pub(super) async fn turn_end(running: &mut Option<Running>) -> Option<TurnEnd> {
    let lost = |error: tokio::task::JoinError| (None, Err(Failure::new(ErrorCode::InternalError, error.to_string())));
    Some((&mut running.as_mut()?.task).await.unwrap_or_else(lost))
}

async fn turn_task(agent: Arc<Agent>, conversation: Option<Conversation>, job: Assignment, prompt: Content) -> TurnEnd {
    let turn = async {
        let mut conversation = match conversation {
            Some(conversation) => conversation,
            None => Conversation::new(Conversation::read(&*agent.journal).await?, &agent),
        };
        match run_turn(&agent, &mut conversation, &job, prompt).await {
            Err(failure) if !conversation.matches_journal() => Err(failure),
            outcome => Ok((Some(conversation), outcome)),
        }
    };
    let crashed = |panic: String| {
        job.tally.lock().usage_incomplete = true;
        Err(Failure::new(ErrorCode::InternalError, format!("the turn crashed: {panic}")))
    };
    catch_panic(turn).await.unwrap_or_else(crashed).unwrap_or_else(|failure| (None, Err(failure)))
}

fn check_prompt(content: &Content) -> Result<(), Failure> {
    let is_blank = |text: &str| text.trim().is_empty();
    let fault = match content {
        Content::Text(text) if is_blank(text) => "the prompt is empty",
        Content::Blocks(blocks) if blocks.iter().all(|block| block.as_text().is_some_and(is_blank)) => {
            "the prompt is empty"
        }
        Content::Blocks(blocks)
            if !blocks.iter().all(|block| matches!(block, Block::Text { .. } | Block::Image { .. })) =>
        {
            "a prompt can hold only text and image blocks"
        }
        _ => return Ok(()),
    };
    Err(Failure::new(ErrorCode::InvalidPrompt, fault))
}
