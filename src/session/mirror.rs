//! `--session-mirror`: a store that also sends the host each row, for a session store of the host's own.

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use serde_json::{Value, value::RawValue};
use uuid::Uuid;

use crate::{
    event::{Event, Sink},
    protocol::{Failure, Mirror, Stamp},
    store::{ContentHash, Journal, Query, Store, Stored},
};

/// Rows share a frame up to this size, so that it fits the 1 MiB line that some hosts can read.
const MAX_FRAME_BYTES: usize = 512 << 10;

pub(super) struct Mirrored<T: ?Sized> {
    pub inner: Arc<T>,
    pub sink: Arc<dyn Sink>,
}

impl<T: ?Sized> Mirrored<T> {
    fn wrap(&self, inner: Arc<dyn Journal>) -> Mirrored<dyn Journal> {
        Mirrored { inner, sink: self.sink.clone() }
    }
}

impl Mirrored<dyn Journal> {
    fn send(&self, rows: &[u8]) {
        let Some(file_path) = self.inner.path().map(|path| path.to_string_lossy().into_owned()) else { return };
        let mut rows = serde_json::Deserializer::from_slice(rows).into_iter::<Box<RawValue>>().flatten().peekable();
        while let Some(first) = rows.next() {
            let (mut bytes, mut entries) = (first.get().len(), vec![first]);
            while let Some(row) = rows.next_if(|row| bytes + row.get().len() <= MAX_FRAME_BYTES) {
                bytes += row.get().len();
                entries.push(row);
            }
            let stamp = Stamp { uuid: Uuid::new_v4(), session_id: self.inner.session_id() };
            self.sink.send(Event::Mirror(Mirror { file_path: file_path.clone(), entries, stamp }));
        }
    }
}

#[async_trait]
impl Store for Mirrored<dyn Store> {
    async fn create(&self, cwd: &Path, id: Option<Uuid>) -> Result<Arc<dyn Journal>, Failure> {
        Ok(Arc::new(self.wrap(self.inner.create(cwd, id).await?)))
    }

    async fn open(&self, session: &Stored) -> Result<Arc<dyn Journal>, Failure> {
        Ok(Arc::new(self.wrap(self.inner.open(session).await?)))
    }

    async fn search(&self, query: Query) -> Result<Vec<Stored>, Failure> {
        self.inner.search(query).await
    }

    async fn read(&self, session: &Stored) -> Result<Vec<u8>, Failure> {
        self.inner.read(session).await
    }

    async fn rename(&self, session: &Stored, name: &str) -> Result<(), Failure> {
        self.inner.rename(session, name).await
    }

    async fn delete(&self, session: &Stored) -> Result<(), Failure> {
        self.inner.delete(session).await
    }
}

#[async_trait]
impl Journal for Mirrored<dyn Journal> {
    fn session_id(&self) -> Uuid {
        self.inner.session_id()
    }

    fn path(&self) -> Option<&Path> {
        self.inner.path()
    }

    async fn read(&self) -> Result<Vec<u8>, Failure> {
        self.inner.read().await
    }

    async fn append(&self, rows: Vec<u8>) -> Result<(), Failure> {
        self.inner.append(rows.clone()).await.map(|()| self.send(&rows))
    }

    async fn sync(&self) -> Result<(), Failure> {
        self.inner.sync().await
    }

    async fn save_contents(&self, hash: ContentHash, contents: Vec<u8>) -> Result<(), Failure> {
        self.inner.save_contents(hash, contents).await
    }

    async fn load_contents(&self, hash: ContentHash) -> Result<Option<Vec<u8>>, Failure> {
        self.inner.load_contents(hash).await
    }

    async fn sidechain(&self, agent_id: &str, mut metadata: Value) -> Result<Arc<dyn Journal>, Failure> {
        let journal = self.wrap(self.inner.sidechain(agent_id, metadata.clone()).await?);
        metadata["type"] = "agent_metadata".into();
        journal.send(metadata.to_string().as_bytes());
        Ok(Arc::new(journal))
    }
}
