//! Request bodies. Each message is kept encoded once it can no longer change, so that a step costs what is new.

use bytes::Bytes;

use super::{Request, routing::Route};
use crate::{history::Epoch, protocol::Role};

const CACHE_LOOKBACK_BLOCKS: usize = 18;

/// The start of a session's last request.
#[derive(Debug, Default)]
pub struct BodyCache {
    made_for: Option<(Epoch, &'static str)>,
    bytes: Bytes,
    message_count: usize,
}

impl BodyCache {
    /// The body, in two parts.
    pub(super) fn encode(&mut self, route: &Route, request: &Request) -> [Bytes; 2] {
        let api = route.wire();
        // This takes the buffer back without a copy, unless an abandoned request still holds it.
        let mut prefix = Vec::from(std::mem::take(&mut self.bytes));
        let wanted = Some((request.history.epoch, route.vendor.name));
        if self.made_for.take() != wanted {
            prefix.clear();
            self.message_count = 0;
            api.write_head(route, request, &mut prefix);
        }
        let mut tail = Vec::new();
        let messages = request.history.messages;
        let new_blocks: usize = messages.iter().rev().take(2).map(|message| message.content.len()).sum();
        // The end of the last request needs a mark of its own when it is too far back to be found from the new end.
        let unsettled = if new_blocks >= CACHE_LOOKBACK_BLOCKS { 3 } else { 1 };
        let (settled, rest) = messages.split_at(messages.len().saturating_sub(unsettled).max(self.message_count));
        settled[self.message_count..].iter().for_each(|message| api.write_message(route, message, false, &mut prefix));
        self.message_count = settled.len();
        rest.iter().for_each(|message| api.write_message(route, message, message.role == Role::User, &mut tail));
        close_list(&mut tail);
        (self.bytes, self.made_for) = (prefix.into(), wanted);
        [self.bytes.clone(), tail.into()]
    }
}

/// Writes `head`, an object, and leaves it open at the start of a list named `field`.
pub(super) fn open_list(out: &mut Vec<u8>, head: &impl serde::Serialize, field: &str) {
    crate::support::json::write(out, head);
    out.pop();
    out.extend_from_slice(format!(",\"{field}\":[").as_bytes());
}

pub(super) fn write_item(out: &mut Vec<u8>, item: &impl serde::Serialize) {
    crate::support::json::write(out, item);
    out.push(b',');
}

fn close_list(out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(b"]}");
}
