//! Dividing a history for compaction: the part that a model will summarize, as plain text, and the part that stays.

use super::{Message, size::bytes_of};
use crate::{
    protocol::{Block, Content, Role},
    support::{json::for_each_string, text::clip_middle},
};

/// What a summary needs of one tool call or result.
const TOOL_TEXT_BYTES: usize = 4 << 10;

pub struct Digest {
    /// The older messages as text, in pieces that each fit a request.
    pub pieces: Vec<String>,
    pub kept: Vec<Message>,
}

/// `messages` ends with a user message unless `keep_bytes` is 0. `requests` are the blocks of the prompts being
/// answered, which stay word for word.
pub fn divide(messages: &[Message], requests: &[Block], keep_bytes: usize, piece_bytes: usize) -> Digest {
    // A reply and the message after it go together, which keeps each call with its result.
    let mut room = keep_bytes;
    let fitting = messages
        .rchunks_exact(2)
        .take_while(|pair| room.checked_sub(pair[0].bytes() + pair[1].bytes()).map(|left| room = left).is_some());
    let mut start = messages.len() - 2 * fitting.count();
    let mut kept = messages[start..].to_vec();
    // The model has not seen the newest results yet, and would only fetch them again.
    if let ([.., reply, results], true) = (messages, kept.is_empty() && keep_bytes > 0)
        && matches!(results.content.first(), Some(Block::ToolResult(_)))
    {
        let share = keep_bytes / (reply.content.len() + results.content.len());
        kept = [reply, results].map(|message| shortened(message, requests, share)).into();
        start -= 2;
    }
    let is_kept = |request: &&Block| kept.iter().any(|message| message.content.contains(request));
    let content: Vec<Block> = requests.iter().filter(|request| !is_kept(request)).cloned().collect();
    kept.splice(..0, (!content.is_empty()).then_some(Message { role: Role::User, content }));
    Digest { pieces: pieces(&messages[..start], requests, piece_bytes), kept }
}

fn pieces(messages: &[Message], requests: &[Block], piece_bytes: usize) -> Vec<String> {
    let mut whole = String::new();
    for (role, block) in messages.iter().flat_map(|message| message.content.iter().map(|block| (message.role, block))) {
        // What stays word for word is here only to give the rest its sense.
        let limit = if requests.contains(block) { TOOL_TEXT_BYTES.min(piece_bytes / 4) } else { usize::MAX };
        whole.extend(as_text(role, block).map(|entry| format!("{}\n\n", clip_middle(&entry, limit))));
    }
    let (mut pieces, mut rest) = (Vec::new(), whole.as_str());
    while !rest.is_empty() {
        let most = rest.floor_char_boundary(piece_bytes);
        let between_words = rest[..most].rfind([' ', '\n']).filter(|at| most < rest.len() && *at > most / 2);
        let (piece, after) = rest.split_at(between_words.unwrap_or(most));
        pieces.push(piece.into());
        rest = after;
    }
    pieces
}

fn as_text(role: Role, block: &Block) -> Option<String> {
    Some(match block {
        Block::Text { text } => format!("[{role:?}] {text}"),
        Block::Image { .. } => "[An image]".into(),
        Block::Document { .. } => "[A PDF]".into(),
        Block::ToolUse(call) => {
            format!("[Call of {}] {}", call.name, clip_middle(&call.input.to_string(), TOOL_TEXT_BYTES))
        }
        Block::ToolResult(result) => {
            format!(
                "[{}] {}",
                if result.is_error { "Error" } else { "Result" },
                clip_middle(&plain(&result.content), TOOL_TEXT_BYTES)
            )
        }
        Block::Thinking { .. } | Block::RedactedThinking { .. } | Block::Unknown => return None,
    })
}

fn plain(content: &Content) -> std::borrow::Cow<'_, str> {
    match content {
        Content::Text(text) => text.into(),
        Content::Blocks(parts) => {
            parts.iter().map(|part| part.as_text().unwrap_or("[An image]")).collect::<Vec<_>>().join("\n").into()
        }
    }
}

fn shortened(message: &Message, requests: &[Block], share: usize) -> Message {
    let mut message = message.clone();
    for block in message.content.iter_mut().filter(|block| bytes_of(block) > share && !requests.contains(block)) {
        match block {
            Block::Text { text } => *text = clip_middle(text, share).into(),
            Block::ToolUse(call) => {
                for_each_string(&mut call.input, &mut |text| *text = clip_middle(text, share).into())
            }
            Block::ToolResult(result) => {
                result.content = Content::Text(clip_middle(&plain(&result.content), share).into())
            }
            _ => {}
        }
    }
    message
}
