//! Sessions in PostgreSQL, where any host can resume them. `docs/postgres.md` describes the lease and the tables.

mod address;
mod database;
mod journal;
mod lease;
mod listing;
mod pool;
mod schema;
mod tls;

use std::{collections::HashMap, path::Path, sync::Arc, time::Duration};

use address::Address;
use async_trait::async_trait;
use database::Database;
use journal::PostgresJournal;
use lease::Lease;
use parking_lot::Mutex;
use pool::Parameters;
use tokio_postgres::types::Type;
use uuid::Uuid;

use super::{Journal, OwnRow, Query, Store, Stored};
use crate::{
    config::Environment,
    protocol::{ErrorCode, Failure},
};

/// A database that is slow or lost holds up the end of a session this long.
const RELEASE_LIMIT: Duration = Duration::from_secs(5);

/// It needs no lease, and does not make the session the last used.
const RENAME: &str = "
    WITH renamed AS (
        UPDATE helmline_sessions SET name = $2, lowercase_name = $3, appends = appends + 1, size = size + length($4)
        WHERE id = $1 AND size > 0
        RETURNING appends
    )
    INSERT INTO helmline_rows SELECT $1, '', appends, $4 FROM renamed RETURNING true";
const DELETE: &str =
    "DELETE FROM helmline_sessions WHERE id = $1 AND (writer IS NULL OR lease_end < now()) RETURNING true";
const IS_STORED: &str = "SELECT FROM helmline_sessions WHERE id = $1 AND size > 0";

/// The databases of a process, by URL, so that its sessions share connections.
#[derive(Default)]
pub struct Databases(Mutex<HashMap<String, Arc<Database>>>);

impl Databases {
    /// Checks the URL, and makes it a secret of `env`. Nothing connects yet.
    pub fn store(&self, url: &str, env: &mut Environment) -> Result<Arc<dyn Store>, Failure> {
        let (url, mut databases) = (url.trim(), self.0.lock());
        let database = match databases.get(url) {
            Some(database) => database.clone(),
            None => {
                let database = Arc::new(Database::new(Address::parse(url, env.user_home().as_deref())?));
                databases.retain(|_, other| Arc::strong_count(other) > 1);
                databases.insert(url.into(), database.clone());
                database
            }
        };
        let password = database.pool.address.driver.get_password().map(String::from_utf8_lossy);
        env.keep_secret(url, password.as_deref());
        Ok(Arc::new(PostgresStore(database)))
    }
}

struct PostgresStore(Arc<Database>);

#[async_trait]
impl Store for PostgresStore {
    async fn create(&self, cwd: &Path, wanted: Option<Uuid>) -> Result<Arc<dyn Journal>, Failure> {
        let lease = Lease::unreserved(self.0.clone(), wanted.unwrap_or_else(Uuid::new_v4), listing::workspace_key(cwd));
        // An id that the host chose is taken now, so that nobody else can.
        if wanted.is_some() {
            drop(lease.begin_write().await?);
        }
        Ok(Arc::new(PostgresJournal::new(lease)))
    }

    async fn open(&self, session: &Stored) -> Result<Arc<dyn Journal>, Failure> {
        let lease = Lease::take(self.0.clone(), session.info.session_id, session.info.first_prompt.is_some()).await?;
        Ok(Arc::new(PostgresJournal::new(lease)))
    }

    async fn search(&self, query: Query) -> Result<Vec<Stored>, Failure> {
        listing::search(&self.0.pool, query).await
    }

    async fn read(&self, session: &Stored) -> Result<Vec<u8>, Failure> {
        let id = session.info.session_id;
        Some(journal::read(&self.0, id, b"").await?).filter(|rows| !rows.is_empty()).ok_or_else(|| gone(id))
    }

    async fn rename(&self, session: &Stored, name: &str) -> Result<(), Failure> {
        let id = session.info.session_id;
        let parameters: Parameters = &[
            (&id, Type::UUID),
            (&name.as_bytes(), Type::BYTEA),
            (&name.to_lowercase().into_bytes(), Type::BYTEA),
            (&OwnRow::Name { custom_title: name, session_id: id }.encode(), Type::BYTEA),
        ];
        if self.0.pool.run(RENAME, parameters).await?.is_empty() { Err(gone(id)) } else { Ok(()) }
    }

    async fn delete(&self, session: &Stored) -> Result<(), Failure> {
        let id = session.info.session_id;
        self.0.release_for(id).await;
        if self.0.pool.run(DELETE, &[(&id, Type::UUID)]).await?.is_empty() && is_stored(&self.0, id).await? {
            return Err(lease::busy(&self.0, id));
        }
        Ok(())
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn released(&self) {
        let _ = tokio::time::timeout(RELEASE_LIMIT, self.0.release()).await;
    }
}

async fn is_stored(database: &Database, id: Uuid) -> Result<bool, Failure> {
    Ok(!database.pool.run(IS_STORED, &[(&id, Type::UUID)]).await?.is_empty())
}

fn gone(id: Uuid) -> Failure {
    Failure::new(ErrorCode::SessionNotFound, format!("session {id} has been deleted"))
}
