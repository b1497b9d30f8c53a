//! Writing journal rows. `docs/journal.md` describes the format.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::{DeserializeFromStr, SerializeDisplay, skip_serializing_none};
use uuid::Uuid;

use super::Restored;
use crate::{
    event::Spend,
    history::{MediaRemoval, Message},
    protocol::{AssistantFrame, Block, CompactMetadata, PipelineEvent, UserFrame},
    support::json,
};

pub(super) const FORMAT_VERSION: u32 = 1;

/// Something that a turn records.
#[derive(Debug)]
pub enum Entry {
    /// The host is shown it only if it is marked as a replay.
    Prompt(UserFrame),
    /// Text for the model alone, such as the date.
    Note(String),
    User(UserFrame),
    Assistant(AssistantFrame),
    Compaction(Compaction),
    Spend(Spend),
    Epoch(EpochStart),
    /// The prompts with these uuids are about to get their result.
    Settled(Vec<String>),
    /// The model has seen these versions of files.
    Seen(BTreeMap<PathBuf, ContentHash>),
    Pipeline(PipelineProgress),
    Fetched(Fetched),
}

/// A file that `--file` has put in the workspace.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Fetched {
    pub id: String,
    pub path: String,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize)]
pub struct PipelineProgress {
    pub event: PipelineEvent,
    /// The prompt, with the event that begins a run.
    pub task: Option<Vec<Block>>,
}

/// From here on, requests have the prefix with this fingerprint, and lack the `removed` media.
#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EpochStart {
    pub prefix: String,
    pub removed: Option<MediaRemoval>,
    /// `PROVIDER:MODEL`, if the user runs that server.
    pub self_hosted_model: Option<String>,
}

/// From here on the model sees the summary and the kept messages, in place of all before.
#[derive(Debug)]
pub struct Compaction {
    pub boundary_uuid: Uuid,
    pub metadata: CompactMetadata,
    pub summary: UserFrame,
    pub kept: Vec<Message>,
}

/// A change that Edit, Write or a rewind is about to make. `None` means no file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    pub path: PathBuf,
    pub before: Option<ContentHash>,
    pub after: Option<ContentHash>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct ContentHash(u128);

impl ContentHash {
    pub fn of(contents: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_128(contents))
    }
}

impl std::fmt::Display for ContentHash {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

impl std::str::FromStr for ContentHash {
    type Err = std::num::ParseIntError;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(digits, 16).map(Self)
    }
}

/// Rows that are no part of the chain of messages.
#[derive(Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum OwnRow<'a> {
    #[serde(rename = "helmline-journal")]
    Header { version: u32 },
    #[serde(rename = "helmline-spend")]
    Spend(&'a Spend),
    #[serde(rename = "helmline-epoch")]
    Epoch(&'a EpochStart),
    #[serde(rename = "helmline-seen")]
    Seen { files: BTreeMap<&'a str, ContentHash> },
    #[serde(rename = "helmline-settled")]
    Settled { prompts: &'a [String] },
    #[serde(rename = "helmline-pipeline")]
    Pipeline(&'a PipelineProgress),
    #[serde(rename = "helmline-fetched")]
    Fetched(&'a Fetched),
    #[serde(rename = "helmline-checkpoint")]
    Checkpoint(&'a Checkpoint),
    #[serde(rename = "custom-title")]
    Name { custom_title: &'a str, session_id: Uuid },
}

impl OwnRow<'_> {
    pub fn encode(&self) -> Vec<u8> {
        json::line(self)
    }
}

/// Turns entries into rows, each message linked to the one before.
#[derive(Debug)]
pub struct RowWriter {
    session_id: Uuid,
    cwd: String,
    parent: Option<String>,
    /// Set in a subagent's journal.
    pub agent_id: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChainRow<'a, B> {
    #[serde(rename = "type")]
    kind: &'a str,
    uuid: &'a str,
    parent_uuid: Option<&'a str>,
    is_sidechain: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_id: Option<&'a str>,
    session_id: Uuid,
    timestamp: String,
    cwd: &'a str,
    #[serde(flatten)]
    body: B,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MessageBody<'a, M> {
    message: &'a M,
    is_api_error_message: Option<bool>,
    tool_use_result: Option<&'a Value>,
}

impl RowWriter {
    pub fn after(restored: &Restored, session_id: Uuid, cwd: &Path) -> Self {
        Self { session_id, cwd: cwd.to_string_lossy().into_owned(), parent: restored.leaf.clone(), agent_id: None }
    }

    /// The row after which a session goes on from the message `at`. What followed that stays, on a branch of its own.
    pub fn branch_from(at: &str, session_id: Uuid, cwd: &Path) -> Vec<u8> {
        let (mut writer, mut row) =
            (Self { parent: Some(at.into()), ..Self::after(&Restored::default(), session_id, cwd) }, Vec::new());
        writer.link(&mut row, "system", Uuid::new_v4(), json!({"subtype": "helmline_branch"}));
        row
    }

    pub fn encode(&mut self, entries: &[Entry]) -> Vec<u8> {
        let mut rows = Vec::with_capacity(2048);
        entries.iter().for_each(|entry| self.write(&mut rows, entry));
        rows
    }

    fn write(&mut self, rows: &mut Vec<u8>, entry: &Entry) {
        match entry {
            Entry::Prompt(frame) | Entry::User(frame) => {
                let tool_use_result = frame.tool_use_result.as_ref();
                self.link(
                    rows,
                    "user",
                    &frame.uuid,
                    MessageBody { message: &frame.message, is_api_error_message: None, tool_use_result },
                );
            }
            Entry::Note(text) => {
                // Other programs show all of a subagent's user rows, and expect its prompt first.
                let kind = if self.agent_id.is_some() { "attachment" } else { "user" };
                self.link(
                    rows,
                    kind,
                    Uuid::new_v4(),
                    json!({"message": {"role": "user", "content": text}, "isMeta": true}),
                );
            }
            Entry::Assistant(frame) => {
                let is_api_error_message = frame.error.map(|_| true);
                self.link(
                    rows,
                    "assistant",
                    frame.stamp.uuid,
                    MessageBody { message: &frame.message, is_api_error_message, tool_use_result: None },
                );
            }
            Entry::Compaction(Compaction { boundary_uuid, metadata, summary, kept }) => {
                let metadata = json!({"trigger": metadata.trigger, "preTokens": metadata.pre_tokens});
                let boundary = json!({"subtype": "compact_boundary", "logicalParentUuid": self.parent.take(), "compactMetadata": metadata});
                self.link(rows, "system", boundary_uuid, boundary);
                // One line, so that a crash cannot leave the summary without what was kept.
                self.link(
                    rows,
                    "user",
                    &summary.uuid,
                    json!({"message": summary.message, "isCompactSummary": true, "helmlineKept": kept}),
                );
            }
            Entry::Spend(spend) => json::write_line(rows, &OwnRow::Spend(spend)),
            Entry::Epoch(start) => json::write_line(rows, &OwnRow::Epoch(start)),
            Entry::Pipeline(progress) => json::write_line(rows, &OwnRow::Pipeline(progress)),
            Entry::Fetched(file) => json::write_line(rows, &OwnRow::Fetched(file)),
            Entry::Settled(prompts) => json::write_line(rows, &OwnRow::Settled { prompts }),
            Entry::Seen(files) => {
                let files = files.iter().filter_map(|(path, hash)| Some((path.to_str()?, *hash))).collect();
                json::write_line(rows, &OwnRow::Seen { files });
            }
        }
    }

    fn link(&mut self, rows: &mut Vec<u8>, kind: &str, uuid: impl ToString, body: impl Serialize) {
        let (uuid, timestamp) = (uuid.to_string(), format!("{:.3}", jiff::Timestamp::now()));
        let (parent_uuid, session_id, cwd) = (self.parent.as_deref(), self.session_id, &self.cwd);
        let (is_sidechain, agent_id) = (self.agent_id.is_some(), self.agent_id.as_deref());
        json::write_line(
            rows,
            &ChainRow { kind, uuid: &uuid, parent_uuid, is_sidechain, agent_id, session_id, timestamp, cwd, body },
        );
        self.parent = Some(uuid);
    }
}
