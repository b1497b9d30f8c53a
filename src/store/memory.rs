//! The journal of a session that leaves nothing on disk.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use uuid::Uuid;

use super::{ContentHash, Journal};
use crate::protocol::Failure;

pub struct MemoryJournal {
    id: Uuid,
    rows: Mutex<Vec<u8>>,
    contents: Mutex<HashMap<ContentHash, Vec<u8>>>,
}

impl MemoryJournal {
    pub fn new(id: Option<Uuid>) -> Self {
        Self { id: id.unwrap_or_else(Uuid::new_v4), rows: Mutex::default(), contents: Mutex::default() }
    }
}

#[async_trait]
impl Journal for MemoryJournal {
    fn session_id(&self) -> Uuid {
        self.id
    }

    async fn read(&self) -> Result<Vec<u8>, Failure> {
        Ok(self.rows.lock().clone())
    }

    async fn append(&self, rows: Vec<u8>) -> Result<(), Failure> {
        self.rows.lock().extend(rows);
        // A turn on replay would otherwise never wait, and keep the thread from every other session.
        tokio::task::yield_now().await;
        Ok(())
    }

    async fn sync(&self) -> Result<(), Failure> {
        Ok(())
    }

    async fn save_contents(&self, hash: ContentHash, contents: Vec<u8>) -> Result<(), Failure> {
        self.contents.lock().insert(hash, contents);
        Ok(())
    }

    async fn load_contents(&self, hash: ContentHash) -> Result<Option<Vec<u8>>, Failure> {
        Ok(self.contents.lock().get(&hash).cloned())
    }

    async fn sidechain(&self, _: &str, _: serde_json::Value) -> Result<Arc<dyn Journal>, Failure> {
        Ok(Arc::new(Self::new(Some(self.id))))
    }
}
