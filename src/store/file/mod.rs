//! Sessions as files: `HOME/projects/<workspace key>/<session id>.jsonl`.

mod journal;
mod listing;

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use journal::{FileJournal, JournalFile};
pub(super) use listing::{Head, last_name_row};
use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

use super::{Journal, OwnRow, Query, Store, Stored};
use crate::{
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
    async fn create(&self, cwd: &Path, wanted: Option<Uuid>) -> Result<Arc<dyn Journal>, Failure> {
        let id = wanted.unwrap_or_else(Uuid::new_v4);
        let path = self.projects.join(workspace_key(cwd)).join(format!("{id}.jsonl"));
        let file = if wanted.is_some() {
            on_file(id, &path, JournalFile::reserved).await?
        } else {
            JournalFile::unwritten(id, path)
        };
        Ok(Arc::new(FileJournal(Arc::new(file))))
    }

    async fn open(&self, session: &Stored) -> Result<Arc<dyn Journal>, Failure> {
        let file = on_file(session.info.session_id, &session.place, JournalFile::stored).await?;
        Ok(Arc::new(FileJournal(Arc::new(file))))
    }

    async fn search(&self, query: Query) -> Result<Vec<Stored>, Failure> {
        query.start()?;
        let projects = self.projects.clone();
        let failure =
            |error| Failure::new(ErrorCode::StoreFailed, format!("cannot list {}: {error}", self.projects.display()));
        blocking(move || listing::search(&projects, &query)).await.map_err(failure)
    }

    async fn read(&self, session: &Stored) -> Result<Vec<u8>, Failure> {
        on_file(session.info.session_id, &session.place, |_, path| fs::read(path)).await
    }

    async fn rename(&self, session: &Stored, name: &str) -> Result<(), Failure> {
        let row = OwnRow::Name { custom_title: name, session_id: session.info.session_id }.encode();
        on_file(session.info.session_id, &session.place, move |_, path| {
            let mut file = File::options().read(true).append(true).open(path)?;
            let last_used = file.metadata()?.modified()?;
            let line_end: &[u8] = if journal::ends_inside_a_line(&file)? { b"\n" } else { b"" };
            file.write_all(&[line_end, &row].concat())?;
            // A new name does not make it the session that `--continue` finds.
            file.set_modified(last_used)
        })
        .await
    }

    async fn delete(&self, session: &Stored) -> Result<(), Failure> {
        on_file(session.info.session_id, &session.place, |id, path| {
            let _lock = JournalFile::stored(id, path)?;
            let beside = path.with_extension("");
            if beside.is_dir() {
                fs::remove_dir_all(beside)?;
            }
            fs::remove_file(path)
        })
        .await
    }
}

async fn on_file<T: Send + 'static>(
    id: Uuid,
    path: &Path,
    operation: impl FnOnce(Uuid, &Path) -> io::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let path = path.to_owned();
    blocking(move || operation(id, &path).map_err(|error| failure(id, &path, &error))).await
}

fn failure(id: Uuid, path: &Path, error: &io::Error) -> Failure {
    let (code, message) = match error.kind() {
        io::ErrorKind::ResourceBusy => {
            (ErrorCode::SessionBusy, format!("session {id} is open elsewhere; end it there, or use --fork-session"))
        }
        io::ErrorKind::AlreadyExists if path.exists() => {
            (ErrorCode::SessionExists, format!("session {id} already exists; use --resume {id}"))
        }
        _ => (ErrorCode::StoreFailed, format!("the journal {}: {error}", path.display())),
    };
    Failure::new(code, message)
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
