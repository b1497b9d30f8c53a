//! A session's state, from its journal.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
};

use serde::Deserialize;

use super::{
    ContentHash, EpochStart, PipelineProgress, Transcript,
    transcript::{Kind, Row, Seen},
};
use crate::{
    event::Bill,
    history::{History, Message},
    protocol::{Failure, Role},
    support::{json, text},
};

#[derive(Debug, Default)]
pub struct Restored {
    pub history: History,
    /// The fingerprint of the last epoch's prefix.
    pub prefix: Option<String>,
    pub self_hosted_model: Option<String>,
    pub bill: Bill,
    /// Of the host's prompts that have had their result, on the branch in use.
    pub settled_uuids: HashSet<String>,
    /// Of every prompt's row.
    pub prompt_uuids: HashSet<String>,
    /// Each file as the model last saw it.
    pub seen_files: BTreeMap<PathBuf, ContentHash>,
    /// Of the last run.
    pub pipeline: Vec<PipelineProgress>,
    pub fetched: Vec<super::Fetched>,
    pub damaged_lines: Vec<usize>,
    pub(super) leaf: Option<String>,
}

#[derive(Deserialize)]
struct Settled {
    prompts: Vec<String>,
}

pub fn restore(journal: &[u8]) -> Result<Restored, Failure> {
    restore_chain(journal, false)
}

pub fn restore_subagent(journal: &[u8]) -> Result<Restored, Failure> {
    // Its notes are not read back, so its requests begin a new epoch.
    Ok(Restored { prefix: None, ..restore_chain(journal, true)? })
}

fn restore_chain(journal: &[u8], is_sidechain: bool) -> Result<Restored, Failure> {
    let journal = text::decode(journal);
    let transcript = Transcript::parse_chain(&journal, is_sidechain)?;
    let mut restored = Restored { damaged_lines: transcript.damaged_lines.clone(), ..Restored::default() };
    for row in &transcript.rows {
        match row.kind {
            Kind::HelmlineSpend => json::parse(row.line).iter().for_each(|spend| restored.bill.add(spend)),
            Kind::HelmlineFetched => restored.fetched.extend(json::parse(row.line).ok()),
            _ if row.is_prompt() => restored.prompt_uuids.extend(row.uuid.clone()),
            _ => {}
        }
    }
    let branch = transcript.branch();
    // What a summary stands for need not be read.
    let in_view = branch.iter().rposition(|row| row.is_compact_summary).unwrap_or(0);
    for (position, row) in branch.iter().enumerate() {
        if restored.take(row, position >= in_view).is_none() {
            restored.damaged_lines.push(row.number);
        }
    }
    restored.leaf = branch.iter().rev().find_map(|row| row.uuid.clone());
    Ok(restored)
}

impl Restored {
    /// `None` if the row is damaged.
    fn take(&mut self, row: &Row, is_in_view: bool) -> Option<()> {
        match row.kind {
            Kind::HelmlineSeen => self.seen_files.extend(json::parse::<Seen>(row.line).ok()?.files),
            Kind::HelmlineSettled => self.settled_uuids.extend(json::parse::<Settled>(row.line).ok()?.prompts),
            Kind::HelmlinePipeline => {
                let progress: PipelineProgress = json::parse(row.line).ok()?;
                if progress.task.is_some() {
                    self.pipeline.clear();
                }
                self.pipeline.push(progress);
            }
            Kind::HelmlineEpoch => {
                let epoch = json::parse::<EpochStart>(row.line).ok();
                self.history.start_epoch_without(epoch.as_ref().and_then(|epoch| epoch.removed));
                let EpochStart { prefix, self_hosted_model, .. } = epoch?;
                (self.prefix, self.self_hosted_model) = (Some(prefix), self_hosted_model);
            }
            Kind::User if is_in_view && row.is_compact_summary => {
                let kept: Vec<Message> =
                    row.helmline_kept.map_or(Ok(Vec::new()), |kept| json::parse(kept.get())).ok()?;
                self.history = History::compacted(row.content()?.into_blocks(), kept);
            }
            Kind::User if is_in_view => self.history.push(Role::User, row.content()?.into_blocks()),
            Kind::Assistant if is_in_view && !row.is_api_error_message => {
                let body = row.body()?;
                self.history.push_reply(body.content.into_blocks(), body.usage.unwrap_or_default());
            }
            _ => {}
        }
        Some(())
    }
}
