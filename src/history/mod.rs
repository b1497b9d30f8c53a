//! The conversation as providers see it. Whatever is pushed, `History::for_request` gives one that they accept.

mod call_ids;
pub mod digest;
pub mod image;
pub mod note;
pub mod pdf;
mod repair;
pub mod size;

use std::sync::atomic::{AtomicU64, Ordering};

use call_ids::CallIds;
pub use repair::{MediaRemoval, medium_bytes};
use serde::{Deserialize, Serialize};

use crate::protocol::{Block, Role, Usage};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: Vec<Block>,
}

/// Roles alternate, starting with the user. Within an epoch only the last message ever changes, so that the
/// encoded form of the others can be kept, here and in the provider's cache.
#[derive(Debug, Clone, Default)]
pub struct History {
    messages: Vec<Message>,
    epoch: Epoch,
    call_ids: CallIds,
    /// Calls that still lack a result: the id that they came with, and the id that they have here.
    unanswered: Vec<(String, String)>,
    media: repair::MediaLoad,
    size: size::Size,
}

/// Names a run of requests with one prefix. No two histories in a process share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Epoch(u64);

impl Default for Epoch {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A history that every provider accepts. It ends with a user message.
#[derive(Debug, Clone, Copy)]
pub struct ValidHistory<'a> {
    pub messages: &'a [Message],
    pub epoch: Epoch,
}

impl History {
    /// The history after a compaction. It is a new prefix, so the kept messages lose their thinking.
    pub fn compacted(summary: Vec<Block>, kept: Vec<Message>) -> Self {
        let mut history = Self::default();
        history.push(Role::User, summary);
        kept.into_iter().for_each(|message| history.push(message.role, message.content));
        history.start_epoch();
        history
    }

    /// Pushes part of a reply, with what the provider counted for the request that it answers.
    pub fn push_reply(&mut self, content: Vec<Block>, usage: Usage) {
        self.push(Role::Assistant, content);
        self.note_usage(usage);
    }

    pub fn push(&mut self, role: Role, content: Vec<Block>) {
        for block in content {
            self.admit(role, block);
        }
    }

    /// As they are, which may not be fit to send.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The one way to a provider.
    pub fn for_request(&mut self) -> ValidHistory<'_> {
        self.end_on_user_message();
        ValidHistory { messages: &self.messages, epoch: self.epoch }
    }

    /// Call this when the prefix changes. Thinking is signed for the prefix that it followed, so it goes.
    pub fn start_epoch(&mut self) {
        self.epoch = Epoch::default();
        let mut kept: Vec<Message> = Vec::with_capacity(self.messages.len());
        for mut message in self.messages.drain(..) {
            message.content.retain(|block| !repair::is_thinking(block));
            match kept.last_mut() {
                _ if message.content.is_empty() => {}
                Some(last) if last.role == message.role => last.content.append(&mut message.content),
                _ => kept.push(message),
            }
        }
        self.size.bytes = kept.iter().map(Message::bytes).sum();
        self.messages = kept;
    }

    /// Gives a new reply's calls the ids that they will have here, so that frames and requests agree.
    pub fn assign_call_ids(&self, content: &mut [Block]) {
        let mut assigned = CallIds::default();
        for block in content {
            if let Block::ToolUse(call) = block {
                call.id = assigned.claim(&call.id, Some(&self.call_ids));
            }
        }
    }
}
