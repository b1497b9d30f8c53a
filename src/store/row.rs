//! Writing journal rows. `docs/sessions.md` describes the format.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use super::Restored;
use crate::{
    event::Spend,
    protocol::{AssistantFrame, Role, UserFrame, UserMessage},
    support::json,
};

pub(super) const FORMAT_VERSION: u32 = 1;

/// Something that a turn records.
#[derive(Debug)]
pub enum Entry {
    Prompt {
        uuid: String,
        message: UserMessage,
    },
    /// Text for the model alone, such as the date.
    Note(String),
    User(UserFrame),
    Assistant(AssistantFrame),
    Spend(Spend),
    /// From here on, requests have the prefix with this fingerprint.
    Epoch(String),
}

/// Turns entries into rows, each message linked to the one before.
#[derive(Debug)]
pub struct RowWriter {
    session_id: Uuid,
    cwd: String,
    parent: Option<String>,
    has_header: bool,
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum OwnRow<'a> {
    #[serde(rename = "helmline-journal")]
    Header { version: u32 },
    #[serde(rename = "helmline-spend")]
    Spend(&'a Spend),
    #[serde(rename = "helmline-epoch")]
    Epoch { prefix: &'a str },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MessageRow<'a, M> {
    #[serde(rename = "type")]
    role: Role,
    uuid: &'a str,
    parent_uuid: Option<&'a str>,
    is_sidechain: bool,
    session_id: Uuid,
    timestamp: String,
    cwd: &'a str,
    message: &'a M,
    #[serde(flatten)]
    marks: Marks<'a>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Marks<'a> {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_meta: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_api_error_message: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_use_result: Option<&'a Value>,
}

impl RowWriter {
    pub fn after(restored: &Restored, session_id: Uuid, cwd: &Path) -> Self {
        let cwd = cwd.to_string_lossy().into_owned();
        Self { session_id, cwd, parent: restored.leaf.clone(), has_header: restored.has_header }
    }

    pub fn encode(&mut self, entries: &[Entry]) -> Vec<u8> {
        let mut rows = Vec::with_capacity(2048);
        if !std::mem::replace(&mut self.has_header, true) {
            json::write_line(&mut rows, &OwnRow::Header { version: FORMAT_VERSION });
        }
        for entry in entries {
            match entry {
                Entry::Prompt { uuid, message } => self.message(&mut rows, Role::User, uuid, message, Marks::default()),
                Entry::Note(text) => {
                    let message = serde_json::json!({"role": Role::User, "content": text});
                    let marks = Marks { is_meta: true, ..Marks::default() };
                    self.message(&mut rows, Role::User, &Uuid::new_v4(), &message, marks);
                }
                Entry::User(frame) => {
                    let marks = Marks { tool_use_result: frame.tool_use_result.as_ref(), ..Marks::default() };
                    self.message(&mut rows, Role::User, &frame.stamp.uuid, &frame.message, marks);
                }
                Entry::Assistant(frame) => {
                    let marks = Marks { is_api_error_message: frame.error.is_some(), ..Marks::default() };
                    self.message(&mut rows, Role::Assistant, &frame.stamp.uuid, &frame.message, marks);
                }
                Entry::Spend(spend) => json::write_line(&mut rows, &OwnRow::Spend(spend)),
                Entry::Epoch(prefix) => json::write_line(&mut rows, &OwnRow::Epoch { prefix }),
            }
        }
        rows
    }

    fn message(
        &mut self,
        rows: &mut Vec<u8>,
        role: Role,
        uuid: &impl ToString,
        message: &impl Serialize,
        marks: Marks,
    ) {
        let uuid = uuid.to_string();
        let row = MessageRow {
            role,
            uuid: &uuid,
            parent_uuid: self.parent.as_deref(),
            is_sidechain: false,
            session_id: self.session_id,
            timestamp: format!("{:.3}", jiff::Timestamp::now()),
            cwd: &self.cwd,
            message,
            marks,
        };
        json::write_line(rows, &row);
        self.parent = Some(uuid);
    }
}
