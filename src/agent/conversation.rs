//! A session's history with its journal. Nothing enters the one, or reaches the host, before it is in the other.

use std::time::Duration;

use super::Agent;
use crate::{
    event::Event,
    history::History,
    protocol::{Block, ErrorCode, Failure, Role},
    provider::BodyCache,
    store::{Entry, Journal, Restored, RowWriter, restore},
    support::task::blocking,
};

const STORE_TIME_LIMIT: Duration = Duration::from_secs(30);

pub struct Conversation {
    pub(super) history: History,
    pub(super) cache: BodyCache,
    /// The fingerprint of the current epoch's model, system prompt and tools.
    pub(super) prefix: Option<String>,
    /// Read on first use and then kept, so that requests keep one prefix.
    pub(super) system_prompt: Option<String>,
    /// What the model was last told of its situation.
    pub(super) situation: Option<String>,
    rows: RowWriter,
    matches_journal: bool,
}

impl Conversation {
    pub async fn read(journal: &dyn Journal) -> Result<Restored, Failure> {
        let rows = within_time_limit(journal.read()).await?;
        if rows.is_empty() { Ok(Restored::default()) } else { blocking(move || restore(&rows)).await }
    }

    pub fn new(restored: Restored, agent: &Agent) -> Self {
        Self {
            rows: RowWriter::after(&restored, agent.journal.session_id(), &agent.config.cwd),
            history: restored.history,
            cache: BodyCache::default(),
            prefix: restored.prefix,
            system_prompt: None,
            situation: None,
            matches_journal: true,
        }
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
        let appended = within_time_limit(agent.journal.append(self.rows.encode(&entries))).await;
        appended.inspect_err(|_| self.matches_journal = false)?;
        for entry in entries {
            match entry {
                Entry::Prompt { message, .. } => self.history.push(Role::User, message.content.into_blocks()),
                Entry::Note(text) => self.history.push(Role::User, vec![Block::Text { text }]),
                Entry::User(frame) => {
                    self.history.push(Role::User, frame.message.content.clone().into_blocks());
                    agent.outbox.send(Event::User(frame));
                }
                Entry::Assistant(frame) => {
                    if frame.error.is_none() {
                        self.history.push(Role::Assistant, frame.message.content.clone());
                    }
                    agent.outbox.send(Event::Assistant(frame));
                }
                Entry::Epoch(prefix) => {
                    self.history.start_epoch();
                    self.prefix = Some(prefix);
                }
                Entry::Spend(_) => {}
            }
        }
        Ok(())
    }
}

async fn within_time_limit<T>(operation: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late = |_| Failure::new(ErrorCode::StoreFailed, "the session store did not answer within 30 s");
    tokio::time::timeout(STORE_TIME_LIMIT, operation).await.map_err(late)?
}
