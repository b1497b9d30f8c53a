//! The right to write one session. It lasts until it is dropped, or has run out and another writer has taken it.

use std::sync::Arc;

use tokio::sync::{Mutex, MutexGuard};
use tokio_postgres::{Row, types::Type};
use uuid::Uuid;

use super::{database::Database, pool::Parameters};
use crate::protocol::{ErrorCode, Failure};

/// In these, as in every statement that `Lease::run` is given, $1 is the session and $2 the writer.
const RESERVE: &str = "
    INSERT INTO helmline_sessions AS old (id, writer, lease_end, workspace)
    VALUES ($1, $2, now() + $3 * interval '1 s', $4)
    ON CONFLICT (id) DO UPDATE SET writer = $2, ticket = 0, lease_end = excluded.lease_end, workspace = $4
    WHERE old.size = 0 AND (old.writer = $2 OR old.lease_end < now())
    RETURNING true";
const TAKE: &str = "
    UPDATE helmline_sessions
    SET writer = $2, ticket = CASE WHEN writer = $2 THEN ticket ELSE 0 END, lease_end = now() + $3 * interval '1 s'
    WHERE id = $1 AND size > 0 AND (writer IS NULL OR writer = $2 OR lease_end < now())
    RETURNING true";
const VOID_TICKETS: &str = "UPDATE helmline_sessions SET ticket = greatest(ticket, $3) WHERE id = $1 AND writer = $2";
const IS_HELD: &str = "SELECT FROM helmline_sessions WHERE id = $1 AND writer = $2";

pub(super) struct Lease {
    pub database: Arc<Database>,
    pub session: Uuid,
    writer: Uuid,
    progress: Mutex<Progress>,
}

#[derive(Default)]
pub(super) struct Progress {
    /// The workspace of a new session that has no row in the database yet.
    unreserved: Option<Vec<u8>>,
    /// The number of the last append.
    pub ticket: i64,
    /// That append failed or was abandoned, so it may yet arrive.
    pub in_doubt: bool,
    pub has_first_prompt: bool,
}

impl Lease {
    /// For a new session. The database hears of it with the first write.
    pub fn unreserved(database: Arc<Database>, session: Uuid, workspace: Vec<u8>) -> Self {
        Self::new(database, session, Progress { unreserved: Some(workspace), ..Progress::default() })
    }

    pub async fn take(database: Arc<Database>, session: Uuid, has_first_prompt: bool) -> Result<Self, Failure> {
        let lease = Self::new(database, session, Progress { has_first_prompt, ..Progress::default() });
        if lease.claim(TAKE, &[]).await? {
            Ok(lease)
        } else if super::is_stored(&lease.database, session).await? {
            Err(busy(&lease.database, session))
        } else {
            Err(super::gone(session))
        }
    }

    fn new(database: Arc<Database>, session: Uuid, progress: Progress) -> Self {
        Self { database, session, writer: Uuid::new_v4(), progress: Mutex::new(progress) }
    }

    async fn claim(&self, statement: &str, more: Parameters<'_>) -> Result<bool, Failure> {
        self.database.release_for(self.session).await;
        // Before the statement, so that a claim whose answer is lost is released too.
        self.database.hold(self.writer, self.session);
        let seconds = self.database.lease_seconds();
        Ok(!self.run(statement, &[&[(&seconds as _, Type::FLOAT8)], more].concat()).await?.is_empty())
    }

    pub async fn run(&self, statement: &str, more: Parameters<'_>) -> Result<Vec<Row>, Failure> {
        let own: Parameters = &[(&self.session, Type::UUID), (&self.writer, Type::UUID)];
        self.database.pool.run(statement, &[own, more].concat()).await
    }

    /// Writes go one at a time, each while it holds this.
    pub async fn begin_write(&self) -> Result<MutexGuard<'_, Progress>, Failure> {
        let (mut progress, id) = (self.progress.lock().await, self.session);
        if let Some(workspace) = &progress.unreserved
            && !self.claim(RESERVE, &[(workspace, Type::BYTEA)]).await?
        {
            let exists =
                Failure::new(ErrorCode::SessionExists, format!("session {id} already exists; use --resume {id}"));
            return Err(if super::is_stored(&self.database, id).await? { exists } else { busy(&self.database, id) });
        }
        progress.unreserved = None;
        Ok(progress)
    }

    /// Runs a statement that returns a row if it wrote. If it did not and the lease holds, an earlier try of it has.
    pub async fn write(&self, statement: &str, more: Parameters<'_>) -> Result<(), Failure> {
        if !self.run(statement, more).await?.is_empty() || !self.run(IS_HELD, &[]).await?.is_empty() {
            return Ok(());
        }
        let id = self.session;
        let message = format!("session {id} was taken over while this process was silent; resume it to go on here");
        Err(Failure::new(ErrorCode::SessionBusy, message))
    }

    /// Makes sure that no earlier append can still arrive. False if there is nothing to read.
    pub async fn begin_read(&self) -> Result<bool, Failure> {
        let mut progress = self.progress.lock().await;
        if progress.in_doubt {
            self.run(VOID_TICKETS, &[(&progress.ticket, Type::INT8)]).await?;
            progress.in_doubt = false;
        }
        Ok(progress.unreserved.is_none())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.database.let_go(self.writer);
    }
}

pub(super) fn busy(database: &Database, id: Uuid) -> Failure {
    let wait = format!("If its process has died, it is free within {} s", database.lease_seconds());
    let message = format!("session {id} is open elsewhere; end it there, or use --fork-session. {wait}");
    Failure::new(ErrorCode::SessionBusy, message)
}
