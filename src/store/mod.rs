//! Where sessions are kept. A store holds bytes; `row` writes them, and `transcript` reads them.

mod file;
pub mod lookup;
mod memory;
pub mod messages;
mod postgres;
mod pull_request;
mod restore;
mod row;
mod transcript;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
pub use file::FileStore;
pub use memory::MemoryJournal;
pub use postgres::Databases;
pub use pull_request::PullRequest;
pub use restore::{Restored, restore, restore_subagent};
pub use row::{Checkpoint, Compaction, ContentHash, Entry, EpochStart, Fetched, OwnRow, PipelineProgress, RowWriter};
pub use transcript::Transcript;
use uuid::Uuid;

use crate::{
    config::Config,
    protocol::{Failure, SessionInfo},
};

#[async_trait]
pub trait Store: Send + Sync {
    /// A new session of the workspace `cwd`, with the caller as its one writer. It is stored from its first append.
    async fn create(&self, cwd: &Path, id: Option<Uuid>) -> Result<Arc<dyn Journal>, Failure>;

    /// Makes the caller the session's one writer.
    async fn open(&self, session: &Stored) -> Result<Arc<dyn Journal>, Failure>;

    /// The last used first.
    async fn search(&self, query: Query) -> Result<Vec<Stored>, Failure>;

    /// Its rows, whether or not it has a writer.
    async fn read(&self, session: &Stored) -> Result<Vec<u8>, Failure>;

    /// Works while it has a writer, too.
    async fn rename(&self, session: &Stored, name: &str) -> Result<(), Failure>;

    /// Refused while it has a writer.
    async fn delete(&self, session: &Stored) -> Result<(), Failure>;

    /// Whether other machines use it, so that a session's workspace may be no folder of this one.
    fn is_shared(&self) -> bool {
        false
    }

    /// Waits until others can open the sessions whose journals have been dropped.
    async fn released(&self) {}
}

/// One session's rows. The right to write ends when this is dropped.
#[async_trait]
pub trait Journal: Send + Sync {
    fn session_id(&self) -> Uuid;

    /// Where other programs can read it, if it is a file.
    fn path(&self) -> Option<&Path> {
        None
    }

    /// Every row so far.
    async fn read(&self) -> Result<Vec<u8>, Failure>;

    /// Adds whole lines, all or none. Once this returns they survive the death of the process.
    async fn append(&self, rows: Vec<u8>) -> Result<(), Failure>;

    /// Makes them survive the death of the machine.
    async fn sync(&self) -> Result<(), Failure>;

    /// Keeps a file's contents for a rewind.
    async fn save_contents(&self, hash: ContentHash, contents: Vec<u8>) -> Result<(), Failure>;

    async fn load_contents(&self, hash: ContentHash) -> Result<Option<Vec<u8>>, Failure>;

    /// A subagent's journal. It is stored and deleted with this one, and is in no listing.
    async fn sidechain(&self, agent_id: &str, metadata: serde_json::Value) -> Result<Arc<dyn Journal>, Failure>;
}

#[derive(Debug, Clone)]
pub struct Stored {
    pub info: SessionInfo,
    /// Its file, if it has one.
    pub place: PathBuf,
    /// A query with this as `after` goes on from here.
    pub cursor: String,
}

#[derive(Debug, Clone)]
pub struct Query {
    /// `None` means every workspace.
    pub cwd: Option<PathBuf>,
    pub filter: Filter,
    pub after: Option<String>,
    pub limit: usize,
}

impl Query {
    /// The time, in the store's own unit, and the id that `after` names.
    fn start(&self) -> Result<Option<(i64, Uuid)>, Failure> {
        let read = |cursor: &str| cursor.split_once('_').and_then(|(time, id)| time.parse().ok().zip(id.parse().ok()));
        let invalid = || Failure::invalid_option("the cursor is not one that a listing gave");
        self.after.as_deref().map(|cursor| read(cursor).ok_or_else(invalid)).transpose()
    }
}

#[derive(Debug, Clone)]
pub enum Filter {
    All,
    /// Those in which something was asked.
    Used,
    IdPrefix(String),
    Name(String),
    /// Those with this text in a row. It reads whole journals.
    Holding(String),
}

/// In `store`, or in memory if the session is not to last.
pub async fn new_journal(store: &dyn Store, config: &Config, id: Option<Uuid>) -> Result<Arc<dyn Journal>, Failure> {
    if config.start.persist { store.create(&config.cwd, id).await } else { Ok(Arc::new(MemoryJournal::new(id))) }
}
