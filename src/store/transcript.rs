//! Reading a journal's rows, whether helmline or another stream-json program wrote them.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    path::PathBuf,
};

use serde::Deserialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::{Checkpoint, ContentHash, row::FORMAT_VERSION};
use crate::{
    history::note,
    protocol::{Content, ErrorCode, Failure, Usage},
    support::json,
};

/// The rows, and the tree that their `parentUuid`s make.
pub struct Transcript<'a> {
    pub(super) rows: Vec<Row<'a>>,
    /// The end of the branch in use.
    leaf: Option<usize>,
    /// Numbers of the lines that could not be read. A line that a crash cut short was never shown, and is not here.
    pub(super) damaged_lines: Vec<usize>,
}

/// The fields of every kind of row that matter here. Messages stay unparsed until they are needed.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Row<'a> {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub uuid: Option<String>,
    parent_uuid: Option<String>,
    logical_parent_uuid: Option<String>,
    is_sidechain: bool,
    pub is_meta: bool,
    pub is_api_error_message: bool,
    pub is_compact_summary: bool,
    pub timestamp: Option<Cow<'a, str>>,
    pub cwd: Option<Cow<'a, str>>,
    #[serde(borrow)]
    pub message: Option<&'a RawValue>,
    pub tool_use_result: Option<&'a RawValue>,
    pub helmline_kept: Option<&'a RawValue>,
    version: Option<&'a RawValue>,
    #[serde(skip)]
    pub line: &'a str,
    #[serde(skip)]
    pub number: usize,
    #[serde(skip)]
    parent: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    User,
    Assistant,
    /// No message, but a link in the chain.
    #[serde(alias = "progress", alias = "attachment")]
    System,
    HelmlineJournal,
    HelmlineSettled,
    HelmlineSpend,
    HelmlineEpoch,
    HelmlineSeen,
    HelmlinePipeline,
    HelmlineFetched,
    HelmlineCheckpoint,
    CustomTitle,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(super) struct Body {
    pub content: Content,
    pub usage: Option<Usage>,
}

#[derive(Deserialize)]
pub(super) struct Seen {
    pub files: BTreeMap<PathBuf, ContentHash>,
}

impl<'a> Row<'a> {
    pub fn parse(line: &'a str) -> serde_json::Result<Self> {
        Ok(Self { line, ..serde_json::from_str(line)? })
    }

    pub fn body(&self) -> Option<Body> {
        json::parse(self.message?.get()).ok()
    }

    pub fn content(&self) -> Option<Content> {
        self.body().map(|body| body.content)
    }

    /// Something that a user asked, as opposed to a tool's result or a note.
    pub fn is_prompt(&self) -> bool {
        self.kind == Kind::User
            && !self.is_meta
            && !self.is_compact_summary
            && !self.has_block("tool_result")
            && !self.is_our_note()
    }

    /// A quote inside text has a backslash before it, so only text that starts this way matches.
    fn is_our_note(&self) -> bool {
        self.message_start().split(":\"").skip(1).any(note::is_own)
    }

    /// Quotes inside text are escaped, so text cannot pass for a block's type.
    fn has_block(&self, kind: &str) -> bool {
        self.message_start().split('"').any(|word| word == kind)
    }

    fn message_start(&self) -> &str {
        let message = self.message.map_or("", RawValue::get);
        &message[..message.floor_char_boundary(300)]
    }
}

impl<'a> Transcript<'a> {
    pub fn parse(journal: &'a str) -> Result<Self, Failure> {
        Self::parse_chain(journal, false)
    }

    /// A subagent's messages are a sidechain, which other programs may mix in with its session's.
    pub(super) fn parse_chain(journal: &'a str, is_sidechain: bool) -> Result<Self, Failure> {
        let mut transcript = Self { rows: Vec::new(), leaf: None, damaged_lines: Vec::new() };
        let (mut positions, mut last_uuid) = (HashMap::<String, usize>::new(), None);
        for (line, number) in journal.lines().zip(1..) {
            let mut row = match Row::parse(line) {
                Ok(row) => Row { number, ..row },
                Err(error) => {
                    let is_cut_short = error.is_eof() || error.is_syntax() && error.column() >= line.len();
                    transcript.damaged_lines.extend((!is_cut_short).then_some(number));
                    continue;
                }
            };
            let (position, leaf) = (transcript.rows.len(), transcript.leaf);
            let in_tree = match (row.kind, &row.uuid) {
                (Kind::HelmlineJournal, _) => check_version(&row).map(|()| false)?,
                // These have no uuid. They hang after the last message, and its children after them.
                (Kind::HelmlineEpoch | Kind::HelmlineSeen | Kind::HelmlineSettled | Kind::HelmlinePipeline, _) => {
                    row.parent = leaf;
                    true
                }
                (Kind::User | Kind::Assistant | Kind::System, Some(uuid)) if row.is_sidechain == is_sidechain => {
                    row.parent = match row.parent_uuid.as_ref().or(row.logical_parent_uuid.as_ref()) {
                        // A parent that is missing was on a damaged line; all before that is still good.
                        Some(parent) => positions.get(parent).copied().or(leaf),
                        None => leaf.filter(|_| last_uuid.is_none()),
                    };
                    last_uuid = Some(uuid.clone());
                    true
                }
                _ => false,
            };
            if in_tree {
                positions.extend(last_uuid.clone().map(|uuid| (uuid, position)));
                transcript.leaf = Some(position);
            }
            transcript.rows.push(row);
        }
        Ok(transcript)
    }

    /// The branch in use, from its start. It goes on through compactions.
    pub(super) fn branch(&self) -> Vec<&Row<'a>> {
        let positions = std::iter::successors(self.leaf, |position| self.rows[*position].parent);
        let mut branch: Vec<&Row> = positions.map(|position| &self.rows[position]).collect();
        branch.reverse();
        branch
    }

    pub fn prompt_count(&self) -> usize {
        self.branch().into_iter().filter(|row| row.is_prompt()).count()
    }

    /// Checks that the conversation can go on from the message `at`, which drops only the turn of `dropped`, if given.
    pub fn check_cut(&self, at: &str, dropped: Option<&str>) -> Result<(), Failure> {
        self.rows
            .iter()
            .find(|row| row.message.is_some() && row.uuid.as_deref() == Some(at))
            .ok_or_else(|| not_found(at))?;
        let Some(dropped) = dropped else { return Ok(()) };
        let branch = self.branch();
        let position = branch.iter().position(|row| row.uuid.as_deref() == Some(at)).ok_or_else(|| not_found(at))?;
        let after = branch[position + 1..].iter().filter(|row| row.message.is_some() && !row.is_meta);
        let mut after = after.map(|row| row.uuid.as_deref().filter(|_| row.is_prompt()));
        if after.next().is_none_or(|first| first == Some(dropped)) && after.all(|prompt| prompt.is_none()) {
            return Ok(());
        }
        let message =
            format!("Resume rejected by --resume-drops-turn: what follows {at} is not just the turn of {dropped}");
        Err(Failure::new(ErrorCode::ResumeRejected, message))
    }

    /// The rows for a copy of this session under another id. Its name and bill stay behind. So do the contents
    /// of its checkpoints, whose rows then make a rewind that needs them fail rather than do nothing.
    pub fn copy_as(&self, old_id: Uuid, new_id: Uuid) -> Vec<u8> {
        let [old, new] = [old_id, new_id].map(|id| format!("\"sessionId\":\"{id}\""));
        let stays = |row: &Row| matches!(row.kind, Kind::HelmlineSpend | Kind::CustomTitle) && old_id != new_id;
        let copied = self.rows.iter().filter(|row| row.kind != Kind::HelmlineJournal && !stays(row));
        copied
            .flat_map(|row| [Cow::from(row.line.replacen(&old, &new, 1)), "\n".into()])
            .collect::<String>()
            .into_bytes()
    }

    /// The changes to files since the prompt `uuid` was taken, in order, on whichever branch.
    pub fn checkpoints_since(&self, uuid: &str) -> Result<Vec<Checkpoint>, Failure> {
        let prompt = self.rows.iter().position(|row| row.uuid.as_deref() == Some(uuid) && row.is_prompt());
        let later = &self.rows[prompt.ok_or_else(|| not_found(uuid))?..];
        Ok(later
            .iter()
            .filter(|row| row.kind == Kind::HelmlineCheckpoint)
            .filter_map(|row| json::parse(row.line).ok())
            .collect())
    }
}

fn not_found(uuid: &str) -> Failure {
    Failure::new(ErrorCode::MessageNotFound, format!("this session has no such message as {uuid}"))
}

fn check_version(header: &Row) -> Result<(), Failure> {
    let version = header.version.map_or("none", RawValue::get);
    if version.parse().is_ok_and(|version: u32| version <= FORMAT_VERSION) {
        return Ok(());
    }
    let message =
        format!("the journal has format {version}, and this helmline reads up to {FORMAT_VERSION}; upgrade it");
    Err(Failure::new(ErrorCode::StoreFailed, message))
}
