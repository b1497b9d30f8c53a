//! A session's way to its host.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, value::RawValue};
use tokio::{sync::oneshot, time::Instant};
use uuid::Uuid;

use crate::{
    event::{Asker, Event, Question, Sink},
    protocol::{
        AgentRequest, ConversationReset, NoticeLevel, PromptState, Receipt, SessionState, Stamp, StreamEventFrame,
        SystemEvent, SystemFrame,
    },
    provider::Relay,
};

const KEEP_ALIVE_AFTER: Duration = Duration::from_secs(30);

pub struct Outbox {
    sink: Arc<dyn Sink>,
    session_id: Mutex<Uuid>,
    last_sent: Mutex<Instant>,
    state_frames_hidden: Option<bool>,
    /// With the number of approvals that the host owes.
    state: Mutex<(SessionState, usize)>,
}

impl Outbox {
    pub fn new(sink: Arc<dyn Sink>, session_id: Uuid, state_frames_hidden: Option<bool>) -> Self {
        let (session_id, last_sent) = (Mutex::new(session_id), Mutex::new(Instant::now()));
        Self { sink, session_id, last_sent, state_frames_hidden, state: Mutex::default() }
    }

    pub fn session_id(&self) -> Uuid {
        *self.session_id.lock()
    }

    pub fn stamp(&self) -> Stamp {
        Stamp { uuid: Uuid::new_v4(), session_id: self.session_id() }
    }

    pub(super) fn reset(&self, new_conversation_id: Uuid) {
        self.send(Event::Reset(ConversationReset { new_conversation_id, stamp: self.stamp() }));
        *self.session_id.lock() = new_conversation_id;
    }

    /// Only a prompt with a uuid gets these.
    pub fn receipt(&self, uuid: Option<&str>, state: PromptState) {
        if let Some(uuid) = uuid {
            self.reply(Event::Receipt(Receipt { command_uuid: uuid.into(), state, stamp: self.stamp() }));
        }
    }

    pub fn state(&self) -> SessionState {
        self.state.lock().0
    }

    pub fn set_state(&self, state: SessionState) {
        let is_change = std::mem::replace(&mut self.state.lock().0, state) != state;
        if let Some(sdk_host_only) = self.state_frames_hidden.filter(|_| is_change) {
            self.system(SystemEvent::SessionStateChanged { state, sdk_host_only });
        }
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

    fn count_approvals(&self, change: isize) {
        let open = {
            let open = &mut self.state.lock().1;
            *open = open.saturating_add_signed(change);
            *open
        };
        self.set_state(if open == 0 { SessionState::Running } else { SessionState::RequiresAction });
    }
}

#[async_trait]
impl Asker for Outbox {
    async fn ask(&self, request: AgentRequest) -> Result<Value, String> {
        let ((reply, answer), id) = (oneshot::channel(), Uuid::new_v4());
        let mut pending =
            Pending { outbox: self, id: Some(id), is_approval: matches!(request, AgentRequest::CanUseTool(_)) };
        if pending.is_approval {
            self.count_approvals(1);
        }
        self.send(Event::Question(Question { id, request, reply }));
        let answer = answer.await;
        pending.id = None;
        answer.unwrap_or_else(|_| Err("the host can no longer answer".into()))
    }
}

struct Pending<'a> {
    outbox: &'a Outbox,
    id: Option<Uuid>,
    is_approval: bool,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            self.outbox.send(Event::Withdrawn(id));
        }
        if self.is_approval {
            self.outbox.count_approvals(-1);
        }
    }
}

#[async_trait]
impl Relay for Outbox {
    fn send(&self, events: Vec<Box<RawValue>>) {
        let session_id = self.session_id();
        let frame = |event| StreamEventFrame {
            event,
            parent_tool_use_id: None,
            stamp: Stamp { uuid: Uuid::new_v4(), session_id },
        };
        Outbox::send(self, Event::Stream(events.into_iter().map(frame).collect()));
    }

    async fn ready(&self) {
        self.sink.ready().await;
    }
}
