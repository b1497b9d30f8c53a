//! Reading a journal back, whether helmline or another stream-json program wrote it.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::error::Category;

use super::row::FORMAT_VERSION;
use crate::{
    event::{Bill, Spend},
    history::History,
    protocol::{Block, Content, ErrorCode, Failure, Role, Usage},
    support::{json, text},
};

#[derive(Debug, Default)]
pub struct Restored {
    pub history: History,
    /// The fingerprint of the last epoch's prefix.
    pub prefix: Option<String>,
    pub bill: Bill,
    pub message_uuids: HashSet<String>,
    /// The last prompt, if a crash left it with no answer.
    pub unanswered_prompt: Option<String>,
    /// Numbers of the lines that could not be read. A line that a crash cut short was never shown, and is not here.
    pub damaged_lines: Vec<usize>,
    pub(super) leaf: Option<String>,
    pub(super) has_header: bool,
}

/// The fields of every kind of row that matter here.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Row {
    #[serde(rename = "type")]
    kind: Kind,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    is_sidechain: bool,
    is_meta: bool,
    is_api_error_message: bool,
    message: Option<Body>,
    version: serde_json::Value,
    prefix: Option<String>,
    model: String,
    usage: Usage,
    cost_usd: Option<f64>,
}

#[derive(Deserialize)]
struct Body {
    content: Content,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    User,
    Assistant,
    #[serde(rename = "helmline-journal")]
    Header,
    #[serde(rename = "helmline-spend")]
    Spend,
    #[serde(rename = "helmline-epoch")]
    Epoch,
    #[default]
    #[serde(other)]
    Other,
}

impl Row {
    fn track_prompt(&self, uuid: &str, open: &mut Option<String>) {
        let is_tool_traffic = |block: &Block| matches!(block, Block::ToolUse(_) | Block::ToolResult(_));
        match (self.kind, self.message.as_ref().map(|body| &body.content)) {
            (_, Some(Content::Blocks(blocks))) if blocks.iter().any(is_tool_traffic) => {}
            (Kind::User, Some(_)) if !self.is_meta => *open = Some(uuid.into()),
            (Kind::Assistant, _) => *open = None,
            _ => {}
        }
    }
}

/// A message in the tree that `parentUuid` makes, or a change of epoch after one.
struct Node {
    row: Row,
    parent: Option<usize>,
}

pub fn restore(journal: &[u8]) -> Result<Restored, Failure> {
    let mut restored = Restored::default();
    let mut nodes: Vec<Node> = Vec::new();
    let mut positions: HashMap<String, usize> = HashMap::new();
    for (index, line) in text::decode(journal).lines().enumerate() {
        let mut row: Row = match json::parse(line) {
            Ok(row) => row,
            Err(error) if error.classify() == Category::Eof => continue,
            Err(_) => {
                restored.damaged_lines.push(index + 1);
                continue;
            }
        };
        let previous = nodes.len().checked_sub(1);
        match (row.kind, row.uuid.take()) {
            (Kind::Header, _) => restored.has_header = check_version(&row.version)?,
            (Kind::Spend, _) => {
                restored.bill.add(&Spend { model: row.model, usage: row.usage, cost_usd: row.cost_usd })
            }
            (Kind::Epoch, _) => {
                // The next message names the last one as its parent, and must come after this.
                positions.extend(restored.leaf.clone().map(|leaf| (leaf, nodes.len())));
                nodes.push(Node { row, parent: previous });
            }
            (_, Some(uuid)) if !row.is_sidechain => {
                let parent = match &row.parent_uuid {
                    // A parent that is missing was on a damaged line; all before that is still good.
                    Some(parent) => positions.get(parent).copied().or(previous),
                    None => previous.filter(|_| restored.leaf.is_none()),
                };
                row.track_prompt(&uuid, &mut restored.unanswered_prompt);
                positions.insert(uuid.clone(), nodes.len());
                restored.leaf = Some(uuid);
                nodes.push(Node { row, parent });
            }
            _ => {}
        }
    }
    restored.message_uuids = positions.into_keys().collect();
    replay(nodes, &mut restored);
    Ok(restored)
}

/// Plays the branch that ends in the last node.
fn replay(mut nodes: Vec<Node>, restored: &mut Restored) {
    let branch: Vec<usize> = std::iter::successors(nodes.len().checked_sub(1), |at| nodes[*at].parent).collect();
    for at in branch.into_iter().rev() {
        let row = std::mem::take(&mut nodes[at].row);
        match (row.kind, row.message) {
            (Kind::User, Some(body)) => restored.history.push(Role::User, body.content.into_blocks()),
            (Kind::Assistant, Some(body)) if !row.is_api_error_message => {
                restored.history.push(Role::Assistant, body.content.into_blocks());
            }
            (Kind::Epoch, _) => {
                restored.history.start_epoch();
                restored.prefix = row.prefix;
            }
            _ => {}
        }
    }
}

fn check_version(version: &serde_json::Value) -> Result<bool, Failure> {
    if version.as_u64().is_some_and(|version| version <= FORMAT_VERSION.into()) {
        return Ok(true);
    }
    let message =
        format!("the journal has format {version}, and this helmline reads up to {FORMAT_VERSION}; upgrade it");
    Err(Failure::new(ErrorCode::StoreFailed, message))
}
