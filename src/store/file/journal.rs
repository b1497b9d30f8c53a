//! A journal file with its one writer. The open file is also the lock, so a dead writer holds none.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use async_trait::async_trait;
use parking_lot::Mutex;
use uuid::Uuid;

use super::listing::{END_BYTES, last_name_row};
use crate::{
    process::files,
    protocol::Failure,
    store::{ContentHash, Journal, OwnRow, row::FORMAT_VERSION},
    support::task::blocking,
};

pub(super) struct JournalFile {
    id: Uuid,
    path: PathBuf,
    /// Made by the first append, so that a session with no prompt leaves nothing behind.
    file: OnceLock<File>,
    /// Held while the file's position is in use.
    end: Mutex<End>,
    folder_unsynced: AtomicBool,
}

#[derive(Default)]
struct End {
    /// The file ends inside a line, as after a crash.
    torn: bool,
    /// The last row that names the session, among the bytes before `searched`.
    name_row: Vec<u8>,
    name_at: u64,
    searched: u64,
}

impl JournalFile {
    pub fn unwritten(id: Uuid, path: PathBuf) -> Self {
        Self { id, path, file: OnceLock::new(), end: Mutex::default(), folder_unsynced: AtomicBool::new(false) }
    }

    pub fn stored(id: Uuid, path: &Path) -> io::Result<Self> {
        let journal = Self::unwritten(id, path.into());
        journal.end.lock().torn = ends_inside_a_line(journal.open(false)?)?;
        // It may have been deleted between the opening and the lock.
        path.metadata()?;
        Ok(journal)
    }

    /// Takes an id that the host chose, so that nobody else can. An empty file is no session yet.
    pub fn reserved(id: Uuid, path: &Path) -> io::Result<Self> {
        let is_used = || path.metadata().is_ok_and(|metadata| metadata.len() > 0);
        let journal = Self::unwritten(id, path.into());
        if is_used() || journal.open(true).map(|_| is_used())? {
            Err(io::ErrorKind::AlreadyExists.into())
        } else {
            Ok(journal)
        }
    }

    fn open(&self, create: bool) -> io::Result<&File> {
        self.path.parent().filter(|_| create).map_or(Ok(()), files::create_private_folder)?;
        let file = files::private_file().read(true).append(true).create(create).open(&self.path)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::ErrorKind::ResourceBusy.into(),
            TryLockError::Error(error) => error,
        })?;
        self.folder_unsynced.store(create, Ordering::Relaxed);
        Ok(self.file.get_or_init(|| file))
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        self.file.get().map_or(Ok(Vec::new()), |file| self.end.lock().read_from(file, 0))
    }

    fn append(&self, mut rows: Vec<u8>) -> io::Result<()> {
        let mut end = self.end.lock();
        let mut file = match self.file.get() {
            Some(file) => file,
            None => self.open(true)?,
        };
        let length = file.seek(SeekFrom::End(0))?;
        if length == 0 {
            rows.splice(..0, OwnRow::Header { version: FORMAT_VERSION }.encode());
        } else if end.torn {
            rows.insert(0, b'\n');
        }
        // Listings read only the ends of a file, so the name is repeated before it would be buried.
        let new_length = length + rows.len() as u64;
        if new_length > if end.name_row.is_empty() { end.searched } else { end.name_at } + END_BYTES / 2 {
            let from = end.searched;
            end.read_from(file, from)?;
            if last_name_row(&rows).is_none() {
                rows.extend(&end.name_row);
                end.name_at = new_length;
            }
        }
        let written = file.write_all(&rows);
        end.torn = written.is_err() && (file.set_len(length).is_err() || end.torn);
        written
    }

    fn sync(&self) -> io::Result<()> {
        self.file.get().map_or(Ok(()), File::sync_data)?;
        match self.path.parent() {
            Some(folder) if self.folder_unsynced.swap(false, Ordering::Relaxed) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    }

    fn contents_path(&self, hash: ContentHash) -> PathBuf {
        self.path.with_extension("").join("checkpoints").join(hash.to_string())
    }

    /// A copy that a crash cut short is written again, and fails its hash until then.
    fn save_contents(&self, hash: ContentHash, contents: &[u8]) -> io::Result<()> {
        let path = self.contents_path(hash);
        if path.metadata().is_ok_and(|metadata| metadata.len() == contents.len() as u64) {
            return Ok(());
        }
        write_private(&path, contents)
    }

    fn load_contents(&self, hash: ContentHash) -> io::Result<Option<Vec<u8>>> {
        match fs::read(self.contents_path(hash)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(|contents| Some(contents).filter(|contents| ContentHash::of(contents) == hash)),
        }
    }
}

/// Closing is not enough: a child that is just starting has a copy of the descriptor for a moment.
impl Drop for JournalFile {
    fn drop(&mut self) {
        let _ = self.file.get().map(File::unlock);
    }
}

impl End {
    /// The rest of the file. It notes the session's name on the way, whoever appended that.
    fn read_from(&mut self, mut file: &File, start: u64) -> io::Result<Vec<u8>> {
        let mut rows = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut rows)?;
        if let Some((row, _)) = last_name_row(&rows) {
            self.name_at = start + memchr::memmem::rfind(&rows, row).unwrap_or(0) as u64;
            self.name_row = [row, b"\n"].concat();
        }
        self.searched = start + rows.len() as u64;
        Ok(rows)
    }
}

fn write_private(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), files::create_private_folder)?;
    files::private_file().write(true).create(true).truncate(true).open(path)?.write_all(contents)
}

pub(super) fn ends_inside_a_line(mut file: &File) -> io::Result<bool> {
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    Ok(last != [b'\n'])
}

pub(super) struct FileJournal(pub Arc<JournalFile>);

impl FileJournal {
    async fn run<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&JournalFile) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let journal = self.0.clone();
        blocking(move || operation(&journal).map_err(|error| super::failure(journal.id, &journal.path, &error))).await
    }
}

#[async_trait]
impl Journal for FileJournal {
    fn session_id(&self) -> Uuid {
        self.0.id
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.0.path)
    }

    async fn read(&self) -> Result<Vec<u8>, Failure> {
        if self.0.file.get().is_none() { Ok(Vec::new()) } else { self.run(JournalFile::read).await }
    }

    async fn append(&self, rows: Vec<u8>) -> Result<(), Failure> {
        self.run(|journal| journal.append(rows)).await
    }

    async fn sync(&self) -> Result<(), Failure> {
        self.run(JournalFile::sync).await
    }

    async fn save_contents(&self, hash: ContentHash, contents: Vec<u8>) -> Result<(), Failure> {
        self.run(move |journal| journal.save_contents(hash, &contents)).await
    }

    async fn load_contents(&self, hash: ContentHash) -> Result<Option<Vec<u8>>, Failure> {
        self.run(move |journal| journal.load_contents(hash)).await
    }

    async fn sidechain(&self, agent_id: &str, metadata: serde_json::Value) -> Result<Arc<dyn Journal>, Failure> {
        let path = self.0.path.with_extension("").join(format!("subagents/agent-{agent_id}.jsonl"));
        let opened = self.run(move |own| {
            write_private(&path.with_extension("meta.json"), metadata.to_string().as_bytes())?;
            if path.exists() { JournalFile::stored(own.id, &path) } else { Ok(JournalFile::unwritten(own.id, path)) }
        });
        Ok(Arc::new(Self(Arc::new(opened.await?))))
    }
}
