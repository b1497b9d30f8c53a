//! A stored conversation in pages, for a host to show.

use serde_json::{Value, value::RawValue};

use super::{
    Transcript,
    transcript::{Kind, Row},
};
use crate::{
    protocol::{Failure, MessagePage, Role, StoredMessage},
    support::{json, text},
};

/// A page then fits the 1 MiB line that some hosts can read.
const MAX_PAGE_BYTES: usize = 900 << 10;
/// Keeps ids and the names of types whole.
const MIN_STRING_BYTES: usize = 64;

/// Every message of the branch in use, those before a compaction too. The cursor is the uuid to start at.
pub fn page(journal: &[u8], cursor: Option<&str>, limit: usize) -> Result<MessagePage, Failure> {
    let journal = text::decode(journal);
    let transcript = Transcript::parse(&journal)?;
    let is_before = |row: &&Row| cursor.is_some() && row.uuid.as_deref() != cursor;
    let mut rows = transcript.branch().into_iter().filter(is_shown).skip_while(is_before).peekable();
    if cursor.is_some() && rows.peek().is_none() {
        return Err(Failure::invalid_option("the cursor is not one of this conversation"));
    }
    let (mut messages, mut bytes) = (Vec::new(), 0);
    while let Some(row) =
        rows.next_if(|row| messages.is_empty() || messages.len() < limit && bytes + row.line.len() <= MAX_PAGE_BYTES)
    {
        bytes += row.line.len();
        messages.push(message(row));
    }
    Ok(MessagePage { messages, next_cursor: rows.next().and_then(|row| row.uuid.clone()) })
}

/// For a reader that wants them all: each page would parse the whole journal again.
pub fn all(journal: &[u8]) -> Result<MessagePage, Failure> {
    let messages =
        Transcript::parse(&text::decode(journal))?.branch().into_iter().filter(is_shown).map(message).collect();
    Ok(MessagePage { messages, next_cursor: None })
}

fn is_shown(row: &&Row) -> bool {
    matches!(row.kind, Kind::User | Kind::Assistant) && !row.is_meta
}

fn message(row: &Row) -> StoredMessage {
    let truncated =
        [row.message, row.tool_use_result].iter().flatten().map(|raw| raw.get().len()).sum::<usize>() > MAX_PAGE_BYTES;
    let parse = |raw: &RawValue| {
        let mut value: Value = json::parse(raw.get()).unwrap_or_default();
        if truncated {
            let mut strings = 0;
            json::for_each_string(&mut value, &mut |_| strings += 1);
            // Escapes can take six bytes for one.
            let share = (MAX_PAGE_BYTES / 12 / strings.max(1)).max(MIN_STRING_BYTES);
            json::for_each_string(&mut value, &mut |string| *string = text::clip(string, share).into());
        }
        value
    };
    StoredMessage {
        role: if row.kind == Kind::User { Role::User } else { Role::Assistant },
        uuid: row.uuid.clone().unwrap_or_default(),
        timestamp: row.timestamp.as_deref().map(Into::into),
        message: row.message.map(parse).unwrap_or_default(),
        tool_use_result: row.tool_use_result.map(parse),
        is_compact_summary: row.is_compact_summary,
        truncated,
    }
}
