//! A session's way to its host.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, value::RawValue};
use tokio::{sync::oneshot, time::Instant};
use uuid::Uuid;

use crate::{
    event::{Event, Question, Sink},
    protocol::{AgentRequest, NoticeLevel, Stamp, StreamEventFrame, SystemEvent, SystemFrame},
    provider::Relay,
};

const KEEP_ALIVE_AFTER: Duration = Duration::from_secs(30);

pub struct Outbox {
    sink: Arc<dyn Sink>,
    session_id: Uuid,
    last_sent: Mutex<Instant>,
}

impl Outbox {
    pub fn new(sink: Arc<dyn Sink>, session_id: Uuid) -> Self {
        Self { sink, session_id, last_sent: Mutex::new(Instant::now()) }
    }

    pub fn stamp(&self) -> Stamp {
        Stamp { uuid: Uuid::new_v4(), session_id: self.session_id }
    }

    /// For events that are not part of the conversation. Those that are go through `Conversation::record`.
    pub fn send(&self, event: Event) {
        *self.last_sent.lock() = Instant::now();
        self.sink.send(event);
    }

    /// For an event that a command causes directly.
    pub fn reply(&self, event: Event) {
        self.sink.reply(event);
    }

    pub fn system_reply(&self, event: SystemEvent) {
        self.reply(Event::System(SystemFrame { event, stamp: self.stamp() }));
    }

    pub fn system(&self, event: SystemEvent) {
        self.send(Event::System(SystemFrame { event, stamp: self.stamp() }));
    }

    pub fn warn(&self, content: String) {
        self.system(SystemEvent::Informational { content, level: NoticeLevel::Warning });
    }

    pub fn keep_alive_due(&self, turn_started: Instant) -> Instant {
        turn_started.max(*self.last_sent.lock()) + KEEP_ALIVE_AFTER
    }

    /// The host's answer, or why there is none. Dropping the future withdraws the question.
    pub(super) async fn ask(&self, request: AgentRequest) -> Result<Value, String> {
        let (reply, answer) = oneshot::channel();
        let id = Uuid::new_v4();
        self.send(Event::Question(Question { id, request, reply }));
        let mut pending = Pending { outbox: self, id: Some(id) };
        let answer = answer.await;
        pending.id = None;
        answer.unwrap_or_else(|_| Err("the host can no longer answer".into()))
    }
}

struct Pending<'a> {
    outbox: &'a Outbox,
    id: Option<Uuid>,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            self.outbox.send(Event::Withdrawn(id));
        }
    }
}

#[async_trait]
impl Relay for Outbox {
    fn send(&self, events: Vec<Box<RawValue>>) {
        let frame = |event| StreamEventFrame { event, parent_tool_use_id: None, stamp: self.stamp() };
        Outbox::send(self, Event::Stream(events.into_iter().map(frame).collect()));
    }

    async fn ready(&self) {
        self.sink.ready().await;
    }
}
