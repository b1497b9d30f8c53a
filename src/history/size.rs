//! How many tokens a history takes, without a tokenizer.

use serde_json::Value;

use super::{History, Message};
use crate::protocol::{Block, Content, Usage};

pub const BYTES_PER_TOKEN: usize = 4;
/// About what providers charge for the largest image that we send.
const IMAGE_BYTES: usize = 2500 * BYTES_PER_TOKEN;
/// Most of a PDF is fonts and pictures. The provider's count replaces this guess after one request.
const PDF_BYTES_PER_TEXT_BYTE: usize = 40;
const BLOCK_OVERHEAD_BYTES: usize = 32;

#[derive(Debug, Clone, Default)]
pub(super) struct Size {
    pub bytes: usize,
    /// What the provider last counted for the whole request and its reply, and `bytes` at that point.
    pub counted: Option<(u64, usize)>,
}

pub fn tokens_of(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

impl History {
    /// The messages alone, by their length.
    pub fn estimated_tokens(&self) -> u64 {
        tokens_of(self.size.bytes)
    }

    /// The next request, given an estimate for its system prompt and tools.
    pub fn request_tokens(&self, prefix_tokens: u64) -> u64 {
        match self.size.counted {
            // A server that cuts a request silently counts only what it kept.
            Some((tokens, then)) => {
                tokens.saturating_add(tokens_of(self.size.bytes.saturating_sub(then))).max(self.estimated_tokens() / 2)
            }
            None => prefix_tokens + self.estimated_tokens(),
        }
    }

    pub fn is_counted(&self) -> bool {
        self.size.counted.is_some()
    }

    pub(super) fn note_usage(&mut self, usage: Usage) {
        let input = usage.total_input();
        if input > 0 {
            self.size.counted = Some((input.saturating_add(usage.output_tokens), self.size.bytes));
        }
    }
}

impl Message {
    pub fn bytes(&self) -> usize {
        self.content.iter().map(bytes_of).sum()
    }
}

pub fn bytes_of(block: &Block) -> usize {
    BLOCK_OVERHEAD_BYTES
        + match block {
            Block::Text { text } | Block::Thinking { thinking: text, .. } | Block::RedactedThinking { data: text } => {
                text.len()
            }
            Block::Image { .. } => IMAGE_BYTES,
            Block::Document { .. } => IMAGE_BYTES + super::medium_bytes(block) / PDF_BYTES_PER_TEXT_BYTE,
            Block::ToolUse(call) => value_bytes(&call.input),
            Block::ToolResult(result) => match &result.content {
                Content::Text(text) => text.len(),
                Content::Blocks(parts) => parts.iter().map(bytes_of).sum(),
            },
            Block::Unknown => 0,
        }
}

fn value_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => items.iter().map(value_bytes).sum(),
        Value::Object(fields) => fields.iter().map(|(name, field)| name.len() + value_bytes(field)).sum(),
        _ => 4,
    }
}
