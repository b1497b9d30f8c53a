//! Where sessions are kept. A store holds bytes; `row` and `restore` know what they mean.

mod file;
mod restore;
mod row;

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
pub use file::FileStore;
pub use restore::{Restored, restore};
pub use row::{Entry, RowWriter};
use uuid::Uuid;

use crate::{config::Start, protocol::Failure};

#[async_trait]
pub trait Store: Send + Sync {
    /// Finds or names a session of the workspace `cwd`, and makes the caller its one writer.
    async fn open(&self, cwd: &Path, start: &Start) -> Result<Arc<dyn Journal>, Failure>;
}

/// One session's rows. The right to write ends when this is dropped.
#[async_trait]
pub trait Journal: Send + Sync {
    fn session_id(&self) -> Uuid;

    /// Every row so far.
    async fn read(&self) -> Result<Vec<u8>, Failure>;

    /// Adds whole lines, all or none. Once this returns they survive the death of the process.
    async fn append(&self, rows: Vec<u8>) -> Result<(), Failure>;

    /// Makes them survive the death of the machine.
    async fn sync(&self) -> Result<(), Failure>;
}
