//! A session's history with its journal. Nothing enters the one, or reaches the host, before it is in the other.

use std::{sync::Arc, time::Duration};

use super::{Agent, ContextSize, pipeline::Run};
use crate::{
    event::Event,
    history::{History, size::tokens_of},
    protocol::{Block, Content, ErrorCode, Failure, Role, Stamp, SystemEvent, SystemFrame},
    provider::BodyCache,
    store::{
        Compaction, Entry, EpochStart, Fetched, Journal, OwnRow, Restored, RowWriter, new_journal, restore,
        restore_subagent,
    },
    support::task::blocking,
    tool::Tool,
};

const STORE_TIME_LIMIT: Duration = Duration::from_secs(30);

pub struct Conversation {
    pub(super) history: History,
    pub(super) cache: BodyCache,
    /// The fingerprint of the current epoch's model, system prompt and tools.
    pub(super) prefix: Option<String>,
    /// The tools of the last request, with their fingerprint.
    pub(super) hashed_tools: (Vec<Arc<dyn Tool>>, u64),
    /// Read on first use and then kept, so that requests keep one prefix.
    pub(super) system_prompt: Option<String>,
    /// How much of its end is from MCP servers.
    pub(super) server_instruction_bytes: usize,
    /// An estimate for the system prompt and the tools.
    pub(super) prefix_tokens: u64,
    /// What the model was last told of its situation.
    pub(super) situation: Option<String>,
    /// What was recorded with no model call, which the next turn keeps word for word.
    pub(super) unanswered: Vec<Block>,
    /// The history's estimated size just after the last compaction.
    pub(super) compacted_tokens: u64,
    /// The last run of one.
    pub(super) pipeline: Option<Box<Run>>,
    pub(super) fetched: Vec<Fetched>,
    rows: RowWriter,
    matches_journal: bool,
}

impl Conversation {
    pub async fn read(journal: &dyn Journal) -> Result<Restored, Failure> {
        let rows = within_time_limit(journal.read()).await?;
        if rows.is_empty() { Ok(Restored::default()) } else { blocking(move || restore(&rows)).await }
    }

    pub(super) async fn read_subagents(journal: &dyn Journal) -> Result<Restored, Failure> {
        let rows = within_time_limit(journal.read()).await?;
        blocking(move || restore_subagent(&rows)).await
    }

    pub fn new(restored: Restored, agent: &Agent) -> Self {
        let texts = restored.history.messages().iter().flat_map(|message| &message.content).filter_map(Block::as_text);
        let situation = texts.rev().find_map(super::news::situation_in).map(Into::into);
        let mut rows = RowWriter::after(&restored, agent.outbox.session_id(), &agent.config.cwd);
        rows.agent_id = agent.lineage.as_ref().map(|lineage| lineage.id.clone());
        let mut pipeline = None;
        restored.pipeline.into_iter().for_each(|progress| Run::apply(&mut pipeline, progress));
        let conversation = Self {
            pipeline,
            fetched: restored.fetched,
            hashed_tools: Default::default(),
            unanswered: Vec::new(),
            compacted_tokens: 0,
            prefix_tokens: 0,
            rows,
            history: restored.history,
            cache: BodyCache::default(),
            prefix: restored.prefix,
            system_prompt: None,
            server_instruction_bytes: 0,
            situation,
            matches_journal: true,
        };
        conversation.publish_size(agent);
        conversation
    }

    /// `/clear`: goes on in a new journal, and leaves this one stored.
    pub(super) async fn start_afresh(&mut self, agent: &Agent) -> Result<(), Failure> {
        let journal = within_time_limit(new_journal(&*agent.commons.store, &agent.config, None)).await?;
        agent.workspace.tasks.forget_agents().await;
        within_time_limit(agent.journal().sync()).await?;
        agent.outbox.reset(journal.session_id());
        *agent.journal.lock() = journal;
        agent.workspace.recall(Default::default());
        *self = Self::new(Restored::default(), agent);
        Ok(())
    }

    fn publish_size(&self, agent: &Agent) {
        *agent.context.lock() = ContextSize {
            counted: self.history.is_counted().then(|| self.history.request_tokens(self.prefix_tokens)),
            messages: self.history.estimated_tokens(),
            system_prompt: self.system_prompt.as_ref().map(|prompt| tokens_of(prompt.len())),
        };
    }

    /// False after a failed append, when the conversation must be read again.
    pub fn matches_journal(&self) -> bool {
        self.matches_journal
    }

    /// Stores the entries, adds them to the history, and then shows the host those that are for it.
    pub(super) async fn record(&mut self, agent: &Agent, entries: Vec<Entry>) -> Result<(), Failure> {
        if entries.is_empty() {
            return Ok(());
        }
        let spends =
            entries.iter().filter_map(|entry| if let Entry::Spend(spend) = entry { Some(spend) } else { None });
        let spends: Vec<u8> =
            spends.filter(|_| agent.lineage.is_some()).flat_map(|spend| OwnRow::Spend(spend).encode()).collect();
        if !spends.is_empty() {
            within_time_limit(agent.session_journal().append(spends)).await?;
        }
        let appended = within_time_limit(agent.journal().append(self.rows.encode(&entries))).await;
        appended.inspect_err(|_| self.matches_journal = false)?;
        entries.into_iter().for_each(|entry| self.apply(agent, entry));
        self.publish_size(agent);
        Ok(())
    }

    fn apply(&mut self, agent: &Agent, entry: Entry) {
        match entry {
            Entry::Prompt(frame) if !frame.is_replay => {
                self.history.push(Role::User, frame.message.content.into_blocks())
            }
            Entry::Note(text) => self.history.push(Role::User, vec![Block::Text { text }]),
            Entry::Prompt(mut frame) | Entry::User(mut frame) => {
                self.history.push(Role::User, frame.message.content.clone().into_blocks());
                leave_out_documents(&mut frame.message.content);
                agent.outbox.send(Event::User(frame));
            }
            Entry::Assistant(frame) => {
                if frame.error.is_none() {
                    self.history.push_reply(frame.message.content.clone(), frame.message.usage);
                }
                agent.outbox.send(Event::Assistant(frame));
            }
            Entry::Compaction(Compaction { boundary_uuid: uuid, metadata: compact_metadata, summary, kept }) => {
                self.history = History::compacted(summary.message.content.clone().into_blocks(), kept);
                self.compacted_tokens = self.history.estimated_tokens();
                agent.workspace.note_compaction();
                let (event, stamp) =
                    (SystemEvent::CompactBoundary { compact_metadata }, Stamp { uuid, session_id: summary.session_id });
                agent.outbox.send(Event::System(SystemFrame { event, stamp }));
                agent.outbox.send(Event::User(summary));
            }
            Entry::Epoch(EpochStart { prefix, removed, .. }) => {
                self.history.start_epoch_without(removed);
                self.prefix = Some(prefix);
            }
            Entry::Pipeline(progress) => {
                agent.outbox.send(Event::Pipeline(progress.event.clone(), agent.outbox.stamp()));
                Run::apply(&mut self.pipeline, progress);
            }
            Entry::Fetched(file) => self.fetched.push(file),
            Entry::Spend(_) | Entry::Seen(_) | Entry::Settled(_) => {}
        }
    }
}

/// A PDF would make a line longer than some hosts can read.
fn leave_out_documents(content: &mut Content) {
    let Content::Blocks(blocks) = content else { return };
    for block in blocks {
        match block {
            Block::ToolResult(result) => leave_out_documents(&mut result.content),
            Block::Document { .. } => *block = Block::text("[A document, which the model was given.]"),
            _ => {}
        }
    }
}

async fn within_time_limit<T>(operation: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late = |_| Failure::new(ErrorCode::StoreFailed, "the session store did not answer within 30 s");
    tokio::time::timeout(STORE_TIME_LIMIT, operation).await.map_err(late)?
}
