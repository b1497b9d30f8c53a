//! Journals as files: `HOME/projects/<workspace key>/<session id>.jsonl`. The open file is also the lock.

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
use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

use super::{Journal, Store};
use crate::{
    config::Start,
    process::files,
    protocol::{ErrorCode, Failure},
    support::task::blocking,
};

pub struct FileStore {
    projects: PathBuf,
}

impl FileStore {
    pub fn new(home: &Path) -> Self {
        Self { projects: home.join("projects") }
    }
}

#[async_trait]
impl Store for FileStore {
    async fn open(&self, cwd: &Path, start: &Start) -> Result<Arc<dyn Journal>, Failure> {
        let (projects, folder) = (self.projects.clone(), self.projects.join(workspace_key(cwd)));
        let journal = match start.clone() {
            Start::New => JournalFile::unwritten(&folder, Uuid::new_v4()),
            Start::NewWithId(id) => blocking(move || JournalFile::unused(&folder, id)).await?,
            Start::Resume(wanted) => blocking(move || JournalFile::stored(&projects, &folder, &wanted)).await?,
        };
        Ok(Arc::new(FileJournal(Arc::new(journal))))
    }
}

/// The folder name that other stream-json programs also derive from a workspace.
fn workspace_key(cwd: &Path) -> String {
    const MAX_LENGTH: usize = 200;
    let path: String = cwd.to_string_lossy().nfc().collect();
    let mut key: String = path.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    if key.len() > MAX_LENGTH {
        let hash = path.chars().fold(0_i32, |hash, c| hash.wrapping_mul(31).wrapping_add(c as i32)).unsigned_abs();
        let quotients = std::iter::successors(Some(hash), |rest| (*rest >= 36).then(|| rest / 36));
        let digits: Vec<char> = quotients.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
        key.truncate(MAX_LENGTH);
        key.push('-');
        key.extend(digits.iter().rev());
    }
    key
}

struct JournalFile {
    id: Uuid,
    path: PathBuf,
    /// Made by the first append, so that a session with no prompt leaves nothing behind.
    file: OnceLock<File>,
    /// Whether the file ends inside a line, as after a crash. Held while the file's position is in use.
    torn: Mutex<bool>,
    folder_unsynced: AtomicBool,
}

impl JournalFile {
    fn unwritten(folder: &Path, id: Uuid) -> Self {
        let path = folder.join(format!("{id}.jsonl"));
        Self { id, path, file: OnceLock::new(), torn: Mutex::new(false), folder_unsynced: AtomicBool::new(false) }
    }

    fn unused(folder: &Path, id: Uuid) -> Result<Self, Failure> {
        let journal = Self::unwritten(folder, id);
        if journal.path.exists() { Err(journal.failure(io::ErrorKind::AlreadyExists.into())) } else { Ok(journal) }
    }

    fn stored(projects: &Path, folder: &Path, wanted: &str) -> Result<Self, Failure> {
        let not_found = |detail: String| {
            Failure::new(ErrorCode::SessionNotFound, format!("no session {wanted:?} in this workspace{detail}"))
        };
        let id = Uuid::try_parse(wanted).map_err(|_| not_found(": a session id is a UUID".into()))?;
        let journal = Self::unwritten(folder, id);
        if !journal.path.exists() {
            let others = fs::read_dir(projects).into_iter().flatten().flatten();
            let elsewhere = others.map(|other| Self::unwritten(&other.path(), id).path).find(|path| path.exists());
            let hint = |path: PathBuf| format!("; it is stored as {}, so resume it from that folder", path.display());
            return Err(not_found(elsewhere.map(hint).unwrap_or_default()));
        }
        journal.open(false).and_then(|file| journal.find_end(file)).map_err(|error| journal.failure(error))?;
        Ok(journal)
    }

    fn open(&self, create: bool) -> io::Result<&File> {
        let file = files::private_file().read(true).append(true).create_new(create).open(&self.path)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::ErrorKind::ResourceBusy.into(),
            TryLockError::Error(error) => error,
        })?;
        self.folder_unsynced.store(create, Ordering::Relaxed);
        Ok(self.file.get_or_init(|| file))
    }

    fn find_end(&self, mut file: &File) -> io::Result<()> {
        let mut last = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last)?;
        }
        *self.torn.lock() = last != [b'\n'];
        Ok(())
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        let _position = self.torn.lock();
        let mut rows = Vec::new();
        if let Some(mut file) = self.file.get() {
            file.rewind()?;
            file.read_to_end(&mut rows)?;
        }
        Ok(rows)
    }

    fn append(&self, mut rows: Vec<u8>) -> io::Result<()> {
        let mut torn = self.torn.lock();
        let mut file = match self.file.get() {
            Some(file) => file,
            None => self.path.parent().map_or(Ok(()), files::create_private_folder).and_then(|()| self.open(true))?,
        };
        if *torn {
            rows.insert(0, b'\n');
        }
        let length = file.seek(SeekFrom::End(0))?;
        let written = file.write_all(&rows);
        *torn = written.is_err() && (file.set_len(length).is_err() || *torn);
        written
    }

    fn sync(&self) -> io::Result<()> {
        self.file.get().map_or(Ok(()), File::sync_data)?;
        match self.path.parent() {
            Some(folder) if self.folder_unsynced.swap(false, Ordering::Relaxed) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    }

    fn failure(&self, error: io::Error) -> Failure {
        let id = self.id;
        match error.kind() {
            io::ErrorKind::ResourceBusy => {
                Failure::new(ErrorCode::SessionBusy, format!("session {id} is open elsewhere; end it there first"))
            }
            io::ErrorKind::AlreadyExists if self.path.exists() => {
                Failure::new(ErrorCode::SessionExists, format!("session {id} already exists; use --resume {id}"))
            }
            _ => Failure::new(ErrorCode::StoreFailed, format!("the journal {}: {error}", self.path.display())),
        }
    }
}

struct FileJournal(Arc<JournalFile>);

impl FileJournal {
    async fn run<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&JournalFile) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let journal = self.0.clone();
        blocking(move || operation(&journal).map_err(|error| journal.failure(error))).await
    }
}

#[async_trait]
impl Journal for FileJournal {
    fn session_id(&self) -> Uuid {
        self.0.id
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
}
