//! What the host sees of a subagent: its messages under its parent's call, and its progress.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    agent::{Agent, Outbox},
    event::{Event, Sink},
    protocol::{AssistantFrame, Block, SystemEvent, SystemFrame, TaskUsage, UserFrame},
    tool::{StructuredOutput, TaskLabel},
};

pub(super) struct Relay {
    host: Arc<Outbox>,
    task_id: String,
    call_id: String,
    description: String,
    forwards_text: bool,
    started: Instant,
    /// With the id of the last reply that is counted.
    usage: Mutex<(TaskUsage, String)>,
    last_call: Mutex<String>,
}

impl Relay {
    pub fn new(parent: &Agent, label: &TaskLabel) -> Self {
        Self {
            host: parent.outbox.clone(),
            task_id: label.id.clone(),
            call_id: label.call_id.clone(),
            description: label.description.clone(),
            forwards_text: label.is_backgrounded || parent.config.extensions.forwards_subagent_text,
            started: Instant::now(),
            usage: Mutex::default(),
            last_call: Mutex::default(),
        }
    }

    pub fn usage(&self) -> TaskUsage {
        TaskUsage { duration_ms: self.started.elapsed().as_millis() as u64, ..self.usage.lock().0 }
    }

    /// Its id. Giving the answer is no call here.
    pub fn last_call(&self) -> String {
        self.last_call.lock().clone()
    }

    fn pass_reply(&self, frame: AssistantFrame) {
        let call = frame.message.content.iter().find_map(|block| match block {
            Block::ToolUse(call) => Some(call),
            _ => None,
        });
        if let Some(call) = call.filter(|call| call.name != StructuredOutput::NAME) {
            self.last_call.lock().clone_from(&call.id);
        }
        let tool = call.map(|call| call.name.clone());
        {
            let (usage, counted) = &mut *self.usage.lock();
            if std::mem::replace(counted, frame.message.id.clone()) != frame.message.id {
                let tokens = [frame.message.usage.total_input(), frame.message.usage.output_tokens];
                usage.total_tokens = tokens.into_iter().fold(usage.total_tokens, u64::saturating_add);
            }
            usage.tool_uses += u64::from(tool.is_some());
        }
        if tool.is_some() || self.forwards_text {
            self.host
                .send(Event::Assistant(AssistantFrame { parent_tool_use_id: Some(self.call_id.clone()), ..frame }));
        }
        if let Some(last_tool_name) = tool {
            let (task_id, tool_use_id, description) =
                (self.task_id.clone(), self.call_id.clone(), self.description.clone());
            self.host.system(SystemEvent::TaskProgress {
                task_id,
                tool_use_id,
                description,
                usage: self.usage(),
                last_tool_name,
            });
        }
    }
}

#[async_trait]
impl Sink for Relay {
    fn send(&self, event: Event) {
        use SystemEvent::{ApiRetry, CompactBoundary, Init, Status};
        match event {
            Event::Assistant(frame) => self.pass_reply(frame),
            Event::User(frame) => {
                let parent_tool_use_id = Some(self.call_id.clone());
                self.host.send(Event::User(UserFrame { parent_tool_use_id, is_replay: false, ..frame }));
            }
            // A host would take these for its own conversation's.
            Event::System(SystemFrame {
                event: Init(_) | Status { .. } | CompactBoundary { .. } | ApiRetry { .. },
                ..
            }) => {}
            event => self.host.send(event),
        }
    }

    async fn ready(&self) {
        crate::provider::Relay::ready(&*self.host).await;
    }
}
