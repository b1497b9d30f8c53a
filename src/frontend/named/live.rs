//! An agent while this process has its session open. It takes one call at a time.

use std::{collections::HashSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::{
    sync::{oneshot, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::{
    CallRequest, Called, Limits, Reader, Reply,
    answer::{Gatherer, failure_of},
    approvals::Approvals,
    directory::Name,
    feed::Feed,
};
use crate::{
    event::{Command, Control, Event, Prompt, PromptLabel, Responder, Sink},
    frontend::frames,
    protocol::{Content, ErrorCode, Failure, ResultFrame, SystemEvent, TaskKind},
    session::{self, Parts, SessionHandle},
    support::task::until,
};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Phase {
    Running,
    /// Between turns, while subagents work in the background. It takes a call, but does not close by itself.
    Delegating,
    IdleSince(Instant),
    Closing(Failure),
}

#[derive(Clone)]
pub(super) struct Live {
    handle: SessionHandle,
    host: Arc<Host>,
    /// Fires once the session has let go of its journal.
    pub ended: CancellationToken,
}

/// The session's sink.
struct Host {
    name: Name,
    feed: Arc<Feed>,
    approvals: Arc<Approvals>,
    idle_limit: Duration,
    phase: watch::Sender<Phase>,
    /// The task ids of those in the background.
    subagents: Mutex<HashSet<String>>,
    caller: Mutex<Option<(Gatherer, oneshot::Sender<Reply<Called>>)>>,
}

/// A turn that has begun. It goes on if this is dropped.
pub struct Call {
    /// The turn's frames, if they were asked for.
    pub frames: Option<Reader>,
    reply: oneshot::Receiver<Reply<Called>>,
    live: Live,
}

impl Call {
    pub async fn reply(self) -> Reply<Called> {
        let lost = |_| Failure::new(ErrorCode::InternalError, "the session ended with no result").into();
        let reply = self.reply.await.unwrap_or_else(lost);
        // With the reply in hand, a caller may turn to another process at once. One that is stopping has no time.
        if matches!(self.live.phase(), Phase::Closing(reason) if reason.code != ErrorCode::Terminated) {
            self.live.ended.cancelled().await;
        }
        reply
    }
}

impl Live {
    /// An agent that is claimed for its first call, and the future that runs its session.
    pub fn open(
        parts: Parts,
        name: Name,
        feed: Arc<Feed>,
        limits: &Limits,
    ) -> (Self, impl Future<Output = ()> + use<>) {
        let host = Arc::new(Host {
            name,
            approvals: Approvals::new(feed.clone(), limits.approval),
            feed,
            idle_limit: limits.idle,
            phase: watch::Sender::new(Phase::Running),
            subagents: Mutex::default(),
            caller: Mutex::default(),
        });
        let (handle, session) = session::open(parts, host.clone());
        let live = Self { handle, host, ended: CancellationToken::new() };
        // It is large, and each future around it would hold another copy.
        let (session, closer) = (Box::pin(session), live.clone());
        let life = async move {
            tokio::select! {
                outcome = session => outcome.unwrap_or_else(|failure| closer.close(failure)),
                never = closer.end_when_due() => never,
            }
        };
        (live, life)
    }

    pub fn phase(&self) -> Phase {
        self.host.phase.borrow().clone()
    }

    pub fn approvals(&self) -> &Approvals {
        &self.host.approvals
    }

    /// Takes the agent for one call. False unless it is between turns.
    pub fn claim(&self) -> bool {
        self.host.between_turns(Phase::Running)
    }

    /// For the one who has claimed it, with no wait between.
    pub async fn call(self, request: CallRequest) -> Result<Call, Failure> {
        let (answered, reply) = oneshot::channel();
        *self.host.caller.lock() = Some((Gatherer::new(request.verbosity), answered));
        let frames = request.stream.then(|| self.host.feed.reader(true));
        // In a task, since a caller who leaves must not leave the agent claimed.
        let begun = tokio::spawn(self.clone().begin(request.message)).await;
        begun.map_err(|error| Failure::new(ErrorCode::InternalError, error.to_string()))??;
        Ok(Call { frames, reply, live: self })
    }

    async fn begin(self, message: Content) -> Result<(), Failure> {
        let (described, opened) = oneshot::channel();
        // The reply to this says whether the session could open.
        self.send(Command::Control(Control::Describe, Responder::new(|outcome| drop(described.send(outcome))))).await;
        let label = PromptLabel { request_id: Some("call".into()), ..PromptLabel::default() };
        // `/clear` would part the name from its journal, and a command can carry permissions of its own.
        let prompt = Prompt { is_literal: true, ..Prompt::new(message, label) };
        self.send(Command::Prompt(prompt)).await;
        if self.host.idle_limit.is_zero() {
            // Told that this turn is its last, it leaves no subagent in the background.
            self.send(Command::Drain).await;
        }
        if let Ok(Err(failure)) = opened.await {
            self.close(failure.clone());
            self.ended.cancelled().await;
            return Err(self.host.name.reword(failure));
        }
        Ok(())
    }

    /// Stops subagents in the background too. Says whether anything was running.
    pub async fn interrupt(&self) -> bool {
        let is_running = matches!(self.phase(), Phase::Running | Phase::Delegating);
        drop(self.handle.interrupt().await);
        is_running
    }

    /// A running turn fails with `reason`.
    pub fn close(&self, reason: Failure) {
        self.host.phase.send_replace(Phase::Closing(reason));
    }

    /// False if a turn is running.
    pub fn close_unless_running(&self) -> bool {
        self.host.between_turns(closing());
        self.phase() != Phase::Running
    }

    async fn send(&self, command: Command) {
        if let Err(command) = self.handle.send(command).await {
            let reason = if let Phase::Closing(reason) = self.phase() { reason } else { closed() };
            session::refuse(*command, &reason, &*self.host);
        }
    }

    async fn end_when_due<Never>(&self) -> Never {
        let mut phases = self.host.phase.subscribe();
        let reason = loop {
            let due = match phases.borrow_and_update().clone() {
                Phase::Running | Phase::Delegating => None,
                Phase::IdleSince(since) => Some(since + self.host.idle_limit),
                Phase::Closing(reason) => break reason,
            };
            tokio::select! {
                biased;
                _ = phases.changed() => {}
                () = until(due) => drop(self.host.between_turns(closing())),
            }
        };
        self.handle.end(reason).await;
        std::future::pending().await
    }
}

impl Host {
    fn between_turns(&self, next: Phase) -> bool {
        self.advance(|phase| matches!(phase, Phase::Delegating | Phase::IdleSince(_)), next)
    }

    fn resting_phase(&self) -> Phase {
        if self.subagents.lock().is_empty() { Phase::IdleSince(Instant::now()) } else { Phase::Delegating }
    }

    fn follow(&self, event: &SystemEvent) {
        match event {
            // A turn that the agent has begun itself was not claimed.
            SystemEvent::Init(_) => drop(self.between_turns(Phase::Running)),
            SystemEvent::TaskStarted { task_id, task_type: TaskKind::LocalAgent, is_backgrounded: true, .. } => {
                self.subagents.lock().insert(task_id.clone());
            }
            SystemEvent::TaskNotification { task_id, .. } => {
                self.subagents.lock().remove(task_id);
                self.advance(|phase| *phase == Phase::Delegating, self.resting_phase());
            }
            _ => {}
        }
    }

    fn advance(&self, from: impl FnOnce(&Phase) -> bool, next: Phase) -> bool {
        self.phase.send_if_modified(|phase| from(phase).then(|| *phase = next).is_some())
    }

    /// False if the call has yet to have its turn.
    fn settle(&self, result: &ResultFrame) -> bool {
        let mut caller = self.caller.lock();
        // A turn with no request is one that the agent began itself, to hear a subagent. A call may wait behind it.
        if let Some((gatherer, _)) = caller.as_mut().filter(|_| result.request_ids.is_empty()) {
            gatherer.start_over();
            return false;
        }
        // After these the journal may have another writer. The next call opens it anew, and so finds out.
        let is_in_doubt = matches!(
            result.error_code,
            Some(ErrorCode::StoreFailed | ErrorCode::SessionBusy | ErrorCode::InternalError)
        );
        let next = if is_in_doubt || self.idle_limit.is_zero() { closing() } else { self.resting_phase() };
        self.advance(|phase| *phase == Phase::Running, next);
        let Some((gatherer, caller)) = caller.take() else { return true };
        let (name, session_id) = (self.name.text.clone(), result.stamp.session_id);
        let called = Called { name, session_id, response: gatherer.finish(result) };
        // The caller may have left.
        let _ = caller.send(Reply::new(Some(called), failure_of(result)));
        true
    }
}

#[async_trait]
impl Sink for Host {
    fn send(&self, event: Event) {
        if let Some((gatherer, _)) = self.caller.lock().as_mut() {
            gatherer.take(&event);
        }
        if let Event::System(frame) = &event {
            self.follow(&frame.event);
        }
        match event {
            Event::Question(question) => self.approvals.ask(question),
            Event::Withdrawn(id) => self.approvals.withdraw(id),
            Event::Result(ref result) => {
                let is_over = self.settle(result);
                self.feed.send(&frames::of_event(event));
                if is_over {
                    self.feed.end_turn();
                }
            }
            event => self.feed.send(&frames::of_event(event)),
        }
    }

    async fn ready(&self) {
        self.feed.ready().await;
    }
}

fn closed() -> Failure {
    Failure::new(ErrorCode::SessionEnded, "the session was closed")
}

fn closing() -> Phase {
    Phase::Closing(closed())
}
