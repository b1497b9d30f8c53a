//! Showing a loaded session's history, as the updates that it was first shown by.

use agent_client_protocol::v1::schema::{ContentBlock, ContentChunk, ImageContent, MessageId, SessionUpdate};

use super::{calls::Calls, editor::Thread, session::Session};
use crate::{
    event::Control,
    frontend::display,
    history::note,
    protocol::{Block, ControlReply, Failure, MediaSource, Role, StoredMessage},
};

pub(super) async fn show_history(session: &Session) -> Result<(), Failure> {
    let (thread, mut calls) = (&session.view.thread, Calls::default());
    let ControlReply::Messages(page) = session.handle.control(Control::History).await.await? else { return Ok(()) };
    for message in page.messages.into_iter().filter(|message| !message.is_compact_summary) {
        // An editor that has stopped reading must not keep the process from ending.
        session.ended.run_until_cancelled(thread.ready()).await;
        show(message, thread, &mut calls);
    }
    calls.abandon(None, thread);
    Ok(())
}

fn show(mut stored: StoredMessage, thread: &Thread, calls: &mut Calls) {
    let blocks = display::take_blocks(&mut stored);
    let chunk = |content: ContentBlock| ContentChunk::new(content).message_id(MessageId::new(stored.uuid.clone()));
    for block in blocks {
        match (stored.role, block) {
            (Role::User, Block::Text { text }) if !note::is_own(&text) => {
                thread.update(SessionUpdate::UserMessageChunk(chunk(text.into())));
            }
            (Role::User, Block::Image { source: MediaSource::Base64 { media_type, data } }) => {
                let whole = (!stored.truncated).then(|| ContentBlock::Image(ImageContent::new(data, media_type)));
                thread
                    .update(SessionUpdate::UserMessageChunk(chunk(whole.unwrap_or_else(|| " [a large image]".into()))));
            }
            (Role::Assistant, Block::Text { text }) => {
                thread.update(SessionUpdate::AgentMessageChunk(chunk(text.into())))
            }
            (_, Block::Thinking { thinking, .. }) if !thinking.is_empty() => {
                thread.update(SessionUpdate::AgentThoughtChunk(chunk(thinking.into())));
            }
            (_, Block::ToolUse(call)) => calls.begin(call, None, thread),
            (_, Block::ToolResult(result)) => calls.finish(result, &None, stored.tool_use_result.as_ref(), thread),
            _ => {}
        }
    }
}
