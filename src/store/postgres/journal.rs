//! A session's journal, or a subagent's. Each write checks the lease in its own statement.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use tokio_postgres::types::Type;
use uuid::Uuid;

use super::{
    database::Database,
    lease::Lease,
    pool::{Parameters, from_driver},
};
use crate::{
    protocol::Failure,
    store::{
        ContentHash, Journal, OwnRow,
        file::{Head, last_name_row},
        row::FORMAT_VERSION,
    },
};

const APPEND: &str = "
    WITH added AS (
        SELECT CASE WHEN EXISTS (SELECT FROM helmline_rows WHERE session = $1 AND agent = $4) THEN $6 ELSE $5 || $6 END
        AS lines
    ), leased AS (
        UPDATE helmline_sessions SET
            ticket = $3, appends = appends + 1, last_used = now(),
            size = size + CASE WHEN $4 = '' THEN (SELECT length(lines) FROM added) ELSE 0 END,
            name = coalesce($7, name), lowercase_name = coalesce($8, lowercase_name),
            first_prompt = coalesce(first_prompt, $9), cwd = coalesce(cwd, $10), created_ms = coalesce(created_ms, $11)
        WHERE id = $1 AND writer = $2 AND ticket < $3
        RETURNING appends
    )
    INSERT INTO helmline_rows SELECT $1, $4, appends, lines FROM leased, added RETURNING true";
const SAVE_CONTENTS: &str = "
    INSERT INTO helmline_contents SELECT id, $3, $4 FROM helmline_sessions WHERE id = $1 AND writer = $2 FOR SHARE
    ON CONFLICT DO NOTHING RETURNING true";
const SAVE_SUBAGENT: &str = "
    INSERT INTO helmline_subagents SELECT id, $3, $4 FROM helmline_sessions WHERE id = $1 AND writer = $2 FOR SHARE
    ON CONFLICT (session, agent) DO UPDATE SET metadata = $4 RETURNING true";
const READ: &str = "SELECT lines FROM helmline_rows WHERE session = $1 AND agent = $2 ORDER BY position";
const LOAD_CONTENTS: &str = "SELECT contents FROM helmline_contents WHERE session = $1 AND hash = $2";

pub(super) struct PostgresJournal {
    lease: Arc<Lease>,
    /// Empty for the session's own journal.
    agent: Vec<u8>,
}

impl PostgresJournal {
    pub fn new(lease: Lease) -> Self {
        Self { lease: Arc::new(lease), agent: Vec::new() }
    }
}

#[async_trait]
impl Journal for PostgresJournal {
    fn session_id(&self) -> Uuid {
        self.lease.session
    }

    async fn read(&self) -> Result<Vec<u8>, Failure> {
        let Lease { database, session, .. } = &*self.lease;
        if self.lease.begin_read().await? { read(database, *session, &self.agent).await } else { Ok(Vec::new()) }
    }

    async fn append(&self, rows: Vec<u8>) -> Result<(), Failure> {
        let mut progress = self.lease.begin_write().await?;
        let listed: &[u8] = if self.agent.is_empty() { &rows } else { &[] };
        let name = last_name_row(listed).map(|(_, name)| name);
        let lowercase_name = name.as_deref().map(str::to_lowercase);
        let head = if progress.has_first_prompt { Head::default() } else { Head::read(listed).unwrap_or_default() };
        let [name, lowercase_name, first_prompt, cwd] =
            [name, lowercase_name, head.first_prompt, head.cwd].map(|text| text.map(String::into_bytes));
        let header = OwnRow::Header { version: FORMAT_VERSION }.encode();
        (progress.ticket, progress.in_doubt) = (progress.ticket + 1, true);
        let parameters: Parameters = &[
            (&progress.ticket, Type::INT8),
            (&self.agent, Type::BYTEA),
            (&header, Type::BYTEA),
            (&rows, Type::BYTEA),
            (&name, Type::BYTEA),
            (&lowercase_name, Type::BYTEA),
            (&first_prompt, Type::BYTEA),
            (&cwd, Type::BYTEA),
            (&head.created_at, Type::INT8),
        ];
        self.lease.write(APPEND, parameters).await?;
        progress.in_doubt = false;
        progress.has_first_prompt |= first_prompt.is_some();
        Ok(())
    }

    /// Every append has been committed.
    async fn sync(&self) -> Result<(), Failure> {
        Ok(())
    }

    async fn save_contents(&self, hash: ContentHash, contents: Vec<u8>) -> Result<(), Failure> {
        let _writing = self.lease.begin_write().await?;
        self.lease.write(SAVE_CONTENTS, &[(&hash.to_string(), Type::TEXT), (&contents, Type::BYTEA)]).await
    }

    async fn load_contents(&self, hash: ContentHash) -> Result<Option<Vec<u8>>, Failure> {
        let parameters: Parameters = &[(&self.lease.session, Type::UUID), (&hash.to_string(), Type::TEXT)];
        let found = self.lease.database.pool.run(LOAD_CONTENTS, parameters).await?;
        found.first().map(|row| row.try_get(0)).transpose().map_err(from_driver)
    }

    async fn sidechain(&self, agent_id: &str, metadata: Value) -> Result<Arc<dyn Journal>, Failure> {
        let (agent, metadata) = (format!("agent-{agent_id}").into_bytes(), metadata.to_string().into_bytes());
        let _writing = self.lease.begin_write().await?;
        self.lease.write(SAVE_SUBAGENT, &[(&agent, Type::BYTEA), (&metadata, Type::BYTEA)]).await?;
        Ok(Arc::new(Self { lease: self.lease.clone(), agent }))
    }
}

pub(super) async fn read(database: &Database, session: Uuid, agent: &[u8]) -> Result<Vec<u8>, Failure> {
    let mut lines = Vec::new();
    for append in database.pool.run(READ, &[(&session, Type::UUID), (&agent, Type::BYTEA)]).await? {
        lines.extend_from_slice(append.try_get(0).map_err(from_driver)?);
    }
    Ok(lines)
}
