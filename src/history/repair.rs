//! The rules that keep a history valid. They apply block by block, so a resumed history equals the live one.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{History, Message, call_ids::is_identifier};
use crate::protocol::{Block, Content, MediaSource, Role, ToolResult};

const LOST_RESULT: &str =
    "No result was recorded: the session stopped first. The call may or may not have run; check before repeating it.";
const MAX_TOOL_NAME_BYTES: usize = 64;

/// Providers refuse a request with over 100 images or over 32 MB.
const MAX_MEDIA: usize = 90;
const MAX_MEDIA_BYTES: usize = 20 << 20;

#[derive(Debug, Clone, Default)]
pub(super) struct MediaLoad {
    count: usize,
    bytes: usize,
}

/// Which images and PDFs go, after a provider has refused one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MediaRemoval {
    /// Those of the last message that has any.
    Latest,
    All,
}

impl Message {
    pub fn has_media(&self) -> bool {
        self.holds(Block::is_media)
    }

    fn holds(&self, is_wanted: fn(&Block) -> bool) -> bool {
        self.content.iter().any(|block| match block {
            Block::ToolResult(ToolResult { content: Content::Blocks(parts), .. }) => parts.iter().any(is_wanted),
            block => is_wanted(block),
        })
    }

    pub fn for_each_medium(&mut self, mut visit: impl FnMut(&mut Block)) {
        self.content.iter_mut().for_each(|block| for_each_medium(block, &mut visit));
    }
}

impl History {
    pub fn has_thinking(&self) -> bool {
        self.messages.iter().flat_map(|message| &message.content).any(is_thinking)
    }

    pub fn has_media(&self) -> bool {
        self.media.count > 0
    }

    pub fn ends_with_pdf(&self) -> bool {
        self.messages.last().is_some_and(|last| last.holds(|block| matches!(block, Block::Document { .. })))
    }

    /// Starts an epoch, without the media that a provider has refused.
    pub fn start_epoch_without(&mut self, removed: Option<MediaRemoval>) {
        let count = removed.map_or(0, |removed| if removed == MediaRemoval::All { usize::MAX } else { 1 });
        for message in self.messages.iter_mut().rev().filter(|message| count > 0 && message.has_media()).take(count) {
            message.for_each_medium(|medium| {
                self.media.count -= 1;
                self.media.bytes -= medium_bytes(medium);
                *medium = Block::text("[An image or PDF was removed, since the provider refused it.]");
            });
        }
        self.start_epoch();
    }

    pub(super) fn admit(&mut self, role: Role, mut block: Block) {
        let is_stray = matches!(&block, Block::ToolResult(result) if self.open_call(result).is_none());
        if is_stray || !make_acceptable(role, &mut block) {
            return;
        }
        self.size.bytes += super::size::bytes_of(&block);
        for_each_medium(&mut block, &mut |medium| {
            self.media.count += 1;
            self.media.bytes += medium_bytes(medium);
        });
        match block {
            Block::ToolResult(result) => self.answer(result),
            block if role == Role::User => self.last_content(Role::User).push(block),
            block => self.continue_reply(block),
        }
        if self.media.count > MAX_MEDIA || self.media.bytes > MAX_MEDIA_BYTES {
            self.drop_old_media();
        }
    }

    pub(super) fn end_on_user_message(&mut self) {
        while let Some((id, _)) = self.unanswered.first() {
            let content = Content::Text(LOST_RESULT.into());
            self.answer(ToolResult { tool_use_id: id.clone(), content, is_error: true });
        }
        let content = self.last_content(Role::User);
        if content.is_empty() {
            content.push(Block::text("Continue."));
        }
    }

    fn continue_reply(&mut self, mut block: Block) {
        if self.messages.last().is_none_or(|last| last.role == Role::User) {
            self.end_on_user_message();
        }
        if let Block::ToolUse(call) = &mut block {
            let id = self.call_ids.claim(&call.id, None);
            self.unanswered.push((std::mem::replace(&mut call.id, id.clone()), id));
        }
        self.last_content(Role::Assistant).push(block);
    }

    fn open_call(&self, result: &ToolResult) -> Option<usize> {
        self.unanswered.iter().position(|(given, _)| *given == result.tool_use_id)
    }

    /// A result goes before any text in its message.
    fn answer(&mut self, mut result: ToolResult) {
        let Some(open) = self.open_call(&result) else { return };
        result.tool_use_id = self.unanswered.remove(open).1;
        let content = self.last_content(Role::User);
        let results = content.partition_point(|block| matches!(block, Block::ToolResult(_)));
        content.insert(results, Block::ToolResult(result));
    }

    fn last_content(&mut self, role: Role) -> &mut Vec<Block> {
        if self.messages.last().is_none_or(|last| last.role != role) {
            self.messages.push(Message { role, content: Vec::new() });
        }
        let last = self.messages.len() - 1;
        &mut self.messages[last].content
    }

    /// Keeps the newest half of the limit, so that the cache is not lost again with the next image.
    fn drop_old_media(&mut self) {
        let mut kept = MediaLoad::default();
        for block in self.messages.iter_mut().rev().flat_map(|message| message.content.iter_mut().rev()) {
            for_each_medium(block, &mut |medium| {
                if kept.count < MAX_MEDIA / 2 && kept.bytes + medium_bytes(medium) <= MAX_MEDIA_BYTES / 2 {
                    kept.count += 1;
                    kept.bytes += medium_bytes(medium);
                } else {
                    *medium =
                        Block::text("[An earlier image or PDF was removed to keep the request within its limits.]");
                }
            });
        }
        self.media = kept;
        self.start_epoch();
    }
}

pub(super) fn is_thinking(block: &Block) -> bool {
    matches!(block, Block::Thinking { .. } | Block::RedactedThinking { .. })
}

/// Mends `block` where it can be mended, and says whether it may stand in a message of `role`.
fn make_acceptable(role: Role, block: &mut Block) -> bool {
    match block {
        Block::Text { text } => !text.trim().is_empty(),
        Block::Document { source: MediaSource::Text { data } } => {
            *block = Block::text(std::mem::take(data));
            make_acceptable(role, block)
        }
        Block::Image { source } | Block::Document { source } => {
            role == Role::User && matches!(source, MediaSource::Base64 { .. } | MediaSource::Url { .. })
        }
        Block::Thinking { signature, .. } => role == Role::Assistant && !signature.is_empty(),
        Block::RedactedThinking { .. } => role == Role::Assistant,
        Block::ToolUse(call) => {
            if !is_identifier(&call.name, MAX_TOOL_NAME_BYTES) {
                call.name = "unknown_tool".into();
            }
            if !matches!(call.input, Value::Object(_)) {
                call.input = json!({});
            }
            role == Role::Assistant
        }
        Block::ToolResult(result) => {
            let is_empty = match &mut result.content {
                Content::Text(text) => text.trim().is_empty(),
                Content::Blocks(parts) => {
                    parts.retain_mut(|part| !matches!(part, Block::ToolResult(_)) && make_acceptable(Role::User, part));
                    parts.is_empty()
                }
            };
            if is_empty {
                result.content = Content::Text("(no output)".into());
            }
            role == Role::User
        }
        Block::Unknown => false,
    }
}

fn for_each_medium(block: &mut Block, visit: &mut impl FnMut(&mut Block)) {
    match block {
        Block::Image { .. } | Block::Document { .. } => visit(block),
        Block::ToolResult(ToolResult { content: Content::Blocks(parts), .. }) => {
            parts.iter_mut().for_each(|part| for_each_medium(part, visit));
        }
        _ => {}
    }
}

pub fn medium_bytes(block: &Block) -> usize {
    match block {
        Block::Image { source } | Block::Document { source } => match source {
            MediaSource::Base64 { data: text, .. }
            | MediaSource::Url { url: text }
            | MediaSource::Text { data: text } => text.len(),
            MediaSource::Unknown => 0,
        },
        _ => 0,
    }
}
