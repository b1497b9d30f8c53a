//! The open session: its commands, and its events in a queue.

use std::{collections::VecDeque, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    sync::{oneshot, watch},
    task::JoinHandle,
};

use super::screen::Screen;
use crate::{
    config::Config,
    event::{Bill, Command, Control, Event, Outcome, Sink},
    permission::Policy,
    protocol::{Failure, Initialized, PermissionMode},
    session::{self, Parts, SessionHandle, has_ended},
    store::Store,
};

/// A turn waits while this many events are still to be shown.
const MAX_WAITING: usize = 256;

pub(super) struct Connection {
    pub config: Config,
    /// As the session opened.
    pub policy: Policy,
    pub store: Arc<dyn Store>,
    pub about: Box<Initialized>,
    pub mode: PermissionMode,
    /// Something was asked in it, now or earlier.
    pub is_used: bool,
    /// As of the last result.
    pub bill: Option<Bill>,
    /// It is kept until the turn is halted: a turn that heard first that no answer will come would go on.
    pub open_question: Option<oneshot::Sender<Result<Value, String>>>,
    pub handle: SessionHandle,
    queue: Arc<Queue>,
    life: Option<JoinHandle<Result<(), Failure>>>,
}

#[derive(Default)]
struct Queue {
    events: Mutex<VecDeque<Event>>,
    changed: watch::Sender<()>,
}

impl Queue {
    async fn until<T>(&self, mut found: impl FnMut(&mut VecDeque<Event>) -> Option<T>) -> T {
        let mut changes = self.changed.subscribe();
        loop {
            if let Some(found) = found(&mut self.events.lock()) {
                return found;
            }
            // The sender is in `self`.
            let _ = changes.changed().await;
        }
    }
}

#[async_trait]
impl Sink for Queue {
    fn send(&self, event: Event) {
        self.events.lock().push_back(event);
        self.changed.send_replace(());
    }

    async fn ready(&self) {
        self.until(|events| (events.len() < MAX_WAITING).then_some(())).await;
    }
}

impl Connection {
    pub async fn open(parts: Parts) -> Result<Self, Failure> {
        let (config, store, policy) = (parts.config.clone(), parts.store.clone(), parts.policy.clone());
        let queue = Arc::<Queue>::default();
        let (handle, life) = session::open(parts, queue.clone());
        let described = handle.describe().await;
        let life = Some(tokio::spawn(life));
        let about = described.await?;
        Ok(Self {
            is_used: config.start.resume.is_some(),
            config,
            store,
            about,
            mode: policy.mode(),
            policy,
            bill: None,
            open_question: None,
            handle,
            queue,
            life,
        })
    }

    pub async fn send(&self, command: Command) -> Result<(), Failure> {
        self.handle.send(command).await.map_err(|_| has_ended())
    }

    pub async fn control(&self, command: Control) -> Outcome {
        self.handle.control(command).await.await
    }

    /// The id, the model and the commands can all change.
    pub async fn describe(&mut self) -> Result<(), Failure> {
        self.about = self.handle.describe().await.await?;
        Ok(())
    }

    /// An error once the session has ended and all its events are taken. Cancel safe.
    pub async fn next_event(&mut self) -> Result<Event, Failure> {
        let ended = async {
            let Some(life) = &mut self.life else { return has_ended() };
            let outcome = life.await;
            self.life = None;
            outcome.ok().and_then(Result::err).unwrap_or_else(has_ended)
        };
        let event = tokio::select! {
            biased;
            event = self.queue.until(VecDeque::pop_front) => event,
            failure = ended => return Err(failure),
        };
        self.queue.changed.send_replace(());
        Ok(event)
    }

    /// Waits for the user between turns. Events stay queued for the next turn, but nobody can answer a question.
    pub async fn meanwhile<T>(&self, wait: impl Future<Output = T>) -> T {
        let prune = |events: &mut VecDeque<Event>| {
            events.retain(|event| !matches!(event, Event::Question(_)));
            events.truncate(MAX_WAITING);
            None
        };
        tokio::select! {
            outcome = wait => outcome,
            never = self.queue.until(prune) => never,
        }
    }

    pub async fn close(&mut self, reason: Failure) {
        self.handle.end(reason).await;
        while self.next_event().await.is_ok() {}
    }

    pub fn say_how_to_resume(&self, screen: &mut Screen) {
        if self.is_used && self.config.start.persist {
            screen.note(&format!("To go on: helmline --resume {}", self.about.session_id));
        }
    }
}
