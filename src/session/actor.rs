//! The one owner of a session's state. It waits only for its mailbox, its timers and the end of its turn, so that
//! control never waits for work.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::FutureExt;
use tokio::{
    sync::{Notify, mpsc},
    time::Instant,
};

use super::{
    extension_requests,
    ledger::Ledger,
    queue::Queued,
    running::{Running, TurnEnd, turn_end},
};
use crate::{
    agent::{Agent, Conversation, Halt},
    config::{Prices, Thinking},
    event::{Command, Control, Event, Prompt, Responder},
    protocol::{
        Account, BASE_PROTOCOL_RELEASE, ControlReply, Empty, ErrorCode, Failure, Initialized, ModelChoice,
        PROTOCOL_VERSION, PermissionMode, Priority, SessionState, StoreRequest, SystemEvent,
    },
    provider::{catalog, routing},
    support::task::until,
};

const CAPABILITIES: [&str; 16] = [
    "channels",
    "compaction",
    "error_frames",
    "hooks",
    "host_tools",
    "mcp",
    "mcp_read_resource_v1",
    "pipelines",
    "prompt_queue",
    "result_correlation",
    "rewind_files",
    "skills",
    "steering",
    "stored_sessions",
    "structured_output",
    "subagents",
];

/// After this long with no turn, the history is left to the journal.
const IDLE_LIMIT: Duration = Duration::from_secs(20 * 60);

pub(super) struct Actor<'a> {
    pub agent: &'a Arc<Agent>,
    pub ledger: &'a mut Ledger,
    pub commands: &'a mut mpsc::Receiver<Box<Command>>,
    pub turn_ended: &'a Notify,
    /// Absent while a turn has it, and when it must be read from the journal again.
    pub conversation: Option<Conversation>,
    pub idle_since: Instant,
    /// One turn is tried for each subagent's end, so that a turn that fails at once is not tried for ever.
    pub may_hear_reports: bool,
}

impl Actor<'_> {
    pub async fn run(mut self) {
        loop {
            self.agent.commons.is_closing.store(self.ledger.closing, Ordering::Relaxed);
            let tasks = &self.agent.workspace.tasks;
            self.may_hear_reports |= tasks.agent_ended.notified().now_or_never().is_some();
            if self.ledger.running.is_none() && !self.start_next_turn() && self.ledger.closing {
                if !tasks.agents_are_running() {
                    return;
                }
                tasks.stop_agents();
            }
            let alarm = self.next_alarm();
            let mailbox_is_open = !(self.ledger.closing && self.commands.is_closed() && self.commands.is_empty());
            tokio::select! {
                biased;
                Some(end) = turn_end(&mut self.ledger.running) => self.finish_turn(end),
                command = self.commands.recv(), if mailbox_is_open => match command.map_or(Command::Drain, |boxed| *boxed) {
                    Command::Prompt(prompt) => self.accept(prompt),
                    Command::Control(control, reply) => self.control(control, reply),
                    Command::Drain => self.ledger.closing = true,
                },
                () = tasks.agent_ended.notified() => self.may_hear_reports = true,
                () = until(alarm) => self.on_alarm(),
            }
        }
    }

    fn accept(&mut self, mut prompt: Prompt) {
        prompt.is_literal |= !self.agent.config.extensions.has_slash_commands;
        let (cuts_in, model) = (prompt.priority == Priority::Now, self.model());
        if self.ledger.accept(&self.agent.outbox, prompt, model) && cuts_in {
            self.halt_turn(Failure::new(ErrorCode::Superseded, "a more urgent prompt cut in"));
        }
    }

    fn control(&mut self, control: Control, reply: Responder) {
        match control {
            Control::Describe => reply.send(Ok(self.describe())),
            Control::Interrupt { cancel_queued, only_for } => self.interrupt(cancel_queued, only_for, reply),
            Control::Withdraw(uuid) => {
                let withdrawn = self.ledger.queue.lock().withdraw(|waiting| waiting == uuid);
                self.ledger.settle_withdrawn(&self.agent.outbox, &withdrawn);
                reply.send(Ok(ControlReply::Withdrawn { cancelled: !withdrawn.is_empty() }));
            }
            Control::SetModel(model) => {
                self.ledger.model = model;
                reply.send(Ok(ControlReply::Model { model: self.model() }));
            }
            Control::SetMaxThinkingTokens(tokens) => {
                self.ledger.thinking = tokens.map(Thinking::within);
                reply.send(Ok(ControlReply::Done(Empty {})));
            }
            Control::SetPermissionMode(mode) => self.set_mode(mode, reply),
            Control::UpdateEnvironment(variables) => {
                let applied = variables.keys().cloned().collect();
                let updated = self.agent.commons.env.lock().update(variables);
                reply.send(updated.map(|()| ControlReply::Applied { applied }));
            }
            Control::StopTask(id) => {
                self.agent.workspace.stop_task(&id, || reply.send(Ok(ControlReply::Done(Empty {}))))
            }
            Control::Store(StoreRequest::RewindFiles { dry_run: false, .. }) if self.ledger.running.is_some() => {
                reply.send(Err(Failure::new(
                    ErrorCode::SessionBusy,
                    "files cannot be rewound during a turn; interrupt it first",
                )));
            }
            Control::History => self.ledger.chores.read_history(self.agent, reply),
            Control::Store(request) => {
                let model = self.model();
                self.ledger.chores.start(self.agent, request, model, reply);
            }
            Control::Mcp(request) => extension_requests::serve_mcp(self.agent, request, reply),
            Control::ReloadSkills => extension_requests::reload_skills(self.agent, reply),
            Control::End(reason) => {
                self.agent.workspace.tasks.stop_agents();
                self.ledger.closing = true;
                self.ledger.waiting_for_end.push(reply);
                self.ledger.queue.lock().refuse_all(&reason);
                self.halt_turn(reason);
            }
        }
    }

    fn interrupt(&mut self, cancel_queued: bool, only_for: Option<String>, reply: Responder) {
        let mut queue = self.ledger.queue.lock();
        let cancelled = queue.withdraw(|_| cancel_queued);
        if cancel_queued {
            // Those with no uuid can be named only by a result.
            queue.refuse_all(&Halt::interrupt());
        }
        let still_queued = queue.uuids();
        let mut answered = self.ledger.running.iter().map(|running| &running.label).chain(&queue.joined);
        let is_meant = only_for.is_none() || answered.any(|label| label.uuid == only_for);
        drop(queue);
        reply.send(Ok(ControlReply::Interrupted { still_queued, cancelled: cancelled.clone() }));
        self.ledger.settle_withdrawn(&self.agent.outbox, &cancelled);
        if is_meant {
            self.halt_turn(Halt::interrupt());
            self.agent.workspace.tasks.stop_agents();
            self.may_hear_reports = false;
        }
    }

    fn set_mode(&self, mode: PermissionMode, reply: Responder) {
        let changed = Arc::make_mut(&mut self.agent.commons.policy.lock()).set_mode(mode);
        reply.send(changed.clone().map(|()| ControlReply::Mode { mode }));
        if changed.is_ok() {
            self.agent.outbox.system_reply(SystemEvent::mode_changed(mode));
        }
    }

    /// False if no prompt waits.
    fn start_next_turn(&mut self) -> bool {
        let tasks = &self.agent.workspace.tasks;
        let next = self.ledger.next_to_run(&self.agent.outbox).or_else(|| {
            let is_due = std::mem::take(&mut self.may_hear_reports) && !self.ledger.closing && tasks.a_report_waits();
            is_due.then(|| Queued::for_reports(self.model()))
        });
        let is_busy = next.is_some() || tasks.agents_are_running();
        self.agent.outbox.set_state(if is_busy { SessionState::Running } else { SessionState::Idle });
        self.ledger.running =
            next.map(|prompt| Running::start(self.agent, self.ledger, self.conversation.take(), prompt));
        self.ledger.running.is_some()
    }

    fn finish_turn(&mut self, (conversation, outcome): TurnEnd) {
        (self.conversation, self.idle_since) = (conversation, Instant::now());
        self.turn_ended.notify_one();
        if let Err(failure @ Failure { code: ErrorCode::SessionBusy, .. }) = &outcome {
            (self.ledger.closing, self.ledger.taken_over) = (true, Some(failure.clone()));
            self.ledger.queue.lock().refuse_all(failure);
        }
        self.ledger.settle_running(&self.agent.outbox, outcome);
    }

    fn halt_turn(&self, reason: Failure) {
        self.ledger.running.iter().for_each(|running| running.halt.request(reason.clone()));
    }

    fn deadline(&self) -> Option<Instant> {
        let running = self.ledger.running.as_ref().filter(|running| running.halt.check().is_ok())?;
        Some(running.started + self.agent.config.limits.timeout?)
    }

    fn next_alarm(&self) -> Option<Instant> {
        match &self.ledger.running {
            Some(running) => {
                self.deadline().into_iter().chain([self.agent.outbox.keep_alive_due(running.started)]).min()
            }
            None => self.conversation.as_ref().map(|_| self.idle_since + IDLE_LIMIT),
        }
    }

    fn on_alarm(&mut self) {
        let now = Instant::now();
        if self.ledger.running.is_none() {
            self.conversation = None;
        } else if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.halt_turn(Failure::new(ErrorCode::Timeout, "the prompt ran out of time; --timeout raises the limit"));
        } else if self.next_alarm().is_some_and(|due| due <= now) {
            self.agent.outbox.send(Event::KeepAlive);
        }
    }

    fn model(&self) -> String {
        routing::model_id(&self.agent.config.model, self.ledger.model.as_deref(), &self.agent.env())
    }

    fn describe(&self) -> ControlReply {
        let choice = |(_, id): &(_, &'static str)| {
            let Prices { input, output, .. } = *catalog::find(id)?.prices.first()?;
            let description = format!("${input} in and ${output} out for a million tokens");
            Some(ModelChoice { value: id, display_name: id, description })
        };
        let library = self.agent.library();
        ControlReply::Initialized(Box::new(Initialized {
            protocol_version: PROTOCOL_VERSION,
            capabilities: CAPABILITIES.into(),
            helmline_version: crate::VERSION,
            session_id: self.agent.outbox.session_id(),
            cwd: self.agent.config.cwd.to_string_lossy().into_owned(),
            model: self.model(),
            models: catalog::ALIASES.iter().filter_map(choice).collect(),
            commands: self.agent.slash_commands(),
            agents: library.agent_infos(),
            output_style: self.agent.config.extensions.output_style().into(),
            available_output_styles: ["default".into()]
                .into_iter()
                .chain(library.output_styles.keys().cloned())
                .collect(),
            account: Account { api_key_source: self.agent.key_source(&self.model()) },
            claude_code_version: BASE_PROTOCOL_RELEASE,
            session_state: self.agent.outbox.state(),
            mcp_servers_applied: true,
            plugins_applied: true,
            pid: std::process::id(),
            settings_applied: true,
            hook_on_failure_supported: true,
            ignored_options: self.agent.config.ignored_options.clone(),
        }))
    }
}
