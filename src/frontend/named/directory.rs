//! From names to stored sessions, with no index.
//!
//! An agent's session id is derived from its name and workspace. So one lookup finds it, the store lets only one of two
//! first calls make it, and the start of the id says that `call` or `server` made it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use jiff::Timestamp;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

use super::Status;
use crate::{
    config::checked_name,
    protocol::{ErrorCode, Failure, MessagePage},
    store::{Filter, Query, Store, Stored, Transcript, lookup, messages},
    support::{json, task::blocking, text},
};

/// How every agent's id starts. Its UUID version is 8, which no random id has.
const MARK: u32 = 0xca11_ed00;
const MAX_NAMESAKES: usize = 100;

/// Which sessions count as agents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Those that `call` or `server` made.
    Agents,
    /// Also those that the user has named in another way, as with `--name`.
    AllNamed,
}

#[derive(Debug, Clone)]
pub(super) struct Name {
    pub text: String,
    pub id: Uuid,
}

impl Name {
    pub fn failure(&self, code: ErrorCode, predicate: &str) -> Failure {
        Failure::new(code, format!("the agent {:?} {predicate}", self.text))
    }

    /// In a caller's terms, where the store speaks of ids and flags. A first call that lost a race is busy too.
    pub fn reword(&self, failure: Failure) -> Failure {
        match failure.code {
            ErrorCode::SessionBusy | ErrorCode::SessionExists => {
                self.failure(ErrorCode::SessionBusy, "is busy in another process; try again when that has let it go")
            }
            _ => failure,
        }
    }
}

pub(super) struct Directory {
    pub store: Arc<dyn Store>,
    pub cwd: PathBuf,
    pub reach: Reach,
}

impl Directory {
    pub fn name(&self, given: &str) -> Result<Name, Failure> {
        checked_name(given).map(|text| Name { id: id_of(&text, &self.cwd), text })
    }

    pub async fn find(&self, name: &Name) -> Result<Option<Stored>, Failure> {
        let own = self.by_id(name.id).await?;
        if own.is_some() || self.reach == Reach::Agents {
            return Ok(own);
        }
        let mut named = self.search(Filter::Name(name.text.clone()), None, MAX_NAMESAKES).await?;
        // Those are other agents, with this as their title.
        named.retain(|session| !is_marked(session.info.session_id));
        if named.len() > 1 {
            return Err(name.failure(ErrorCode::SessionAmbiguous, "could be several sessions; `list` shows their ids"));
        }
        Ok(named.pop())
    }

    pub async fn get(&self, name: &Name) -> Result<Stored, Failure> {
        let missing = || name.failure(ErrorCode::SessionNotFound, &format!("does not exist in {}", self.cwd.display()));
        self.find(name).await?.ok_or_else(missing)
    }

    /// At most `limit` sessions, the last used first, and where the next page starts.
    pub async fn page(
        &self,
        reach: Reach,
        after: Option<String>,
        limit: usize,
    ) -> Result<(Vec<Stored>, Option<String>), Failure> {
        let filter = if reach == Reach::Agents { Filter::IdPrefix(format!("{MARK:08x}")) } else { Filter::All };
        let query = Query { cwd: Some(self.cwd.clone()), filter, after, limit };
        let (mut found, next) = lookup::page(&*self.store, query).await?;
        found.retain(|Stored { info, .. }| {
            is_marked(info.session_id) || reach == Reach::AllNamed && info.name.is_some()
        });
        Ok((found, next))
    }

    /// An agent keeps the name that it was made with, whatever title a hook or a host has given its session since.
    pub async fn name_of(&self, session: &Stored) -> Name {
        let (id, title) = (session.info.session_id, session.info.name.clone().unwrap_or_default());
        if !is_marked(id) || id_of(&title, &self.cwd) == id {
            return Name { text: title, id };
        }
        let (rows, cwd) = (self.store.read(session).await.unwrap_or_default(), self.cwd.clone());
        let title_in = |row: &str| Some(json::parse::<Value>(row).ok()?["customTitle"].as_str()?.to_owned());
        let first =
            blocking(move || text::decode(&rows).lines().filter_map(title_in).find(|name| id_of(name, &cwd) == id));
        Name { text: first.await.unwrap_or(title), id }
    }

    pub async fn status(&self, session: &Stored) -> Result<Status, Failure> {
        let rows = self.store.read(session).await?;
        let message_count = blocking(move || Transcript::parse(&text::decode(&rows)).map(|rows| rows.prompt_count()));
        let time = |milliseconds| format!("{:.3}", Timestamp::from_millisecond(milliseconds).unwrap_or_default());
        let info = &session.info;
        Ok(Status {
            name: self.name_of(session).await.text,
            session_id: info.session_id,
            // A file's time comes from a coarser clock than a row's.
            created_at: time(info.created_at.unwrap_or(i64::MAX).min(info.last_modified)),
            last_used: time(info.last_modified),
            idle_seconds: u64::try_from((Timestamp::now().as_millisecond() - info.last_modified) / 1000).unwrap_or(0),
            message_count: message_count.await.ok(),
            state: None,
            approvals: Vec::new(),
        })
    }

    pub async fn messages(&self, name: &Name, cursor: Option<String>, limit: usize) -> Result<MessagePage, Failure> {
        let rows = self.store.read(&self.get(name).await?).await?;
        blocking(move || messages::page(&rows, cursor.as_deref(), limit)).await
    }

    pub async fn by_id(&self, id: Uuid) -> Result<Option<Stored>, Failure> {
        Ok(self.search(Filter::IdPrefix(id.to_string()), None, 1).await?.pop())
    }

    async fn search(&self, filter: Filter, after: Option<String>, limit: usize) -> Result<Vec<Stored>, Failure> {
        self.store.search(Query { cwd: Some(self.cwd.clone()), filter, after, limit }).await
    }
}

/// Stored agents are found by this, so it must never change. Case does not count, as in `--resume`.
fn id_of(name: &str, cwd: &Path) -> Uuid {
    let name: String = name.to_lowercase().nfc().collect();
    let hash = xxhash_rust::xxh3::xxh3_128(&[name.as_bytes(), b"\0", cwd.as_os_str().as_encoded_bytes()].concat());
    uuid::Builder::from_custom_bytes((u128::from(MARK) << 96 | hash >> 32).to_be_bytes()).into_uuid()
}

fn is_marked(id: Uuid) -> bool {
    id.as_fields().0 == MARK && id.get_version() == Some(uuid::Version::Custom)
}
