//! Finding journal files, and describing one from its two ends alone.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use uuid::Uuid;

use super::workspace_key;
use crate::{
    protocol::SessionInfo,
    store::{Filter, Query, Stored, transcript::Row},
    support::{json, text},
};

/// How much of each end of a file other programs' listings read.
pub(super) const END_BYTES: u64 = 64 << 10;
/// The first prompt is looked for this far.
const MAX_HEAD_BYTES: u64 = 4 << 20;
const FIRST_PROMPT_BYTES: usize = 200;

/// In the order of last use.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    modified_ns: u128,
    id: Uuid,
    size: u64,
    path: PathBuf,
}

pub(super) fn search(projects: &Path, query: &Query) -> io::Result<Vec<Stored>> {
    let folders = match &query.cwd {
        Some(cwd) => vec![projects.join(workspace_key(cwd))],
        None => entries(projects)?.map(|entry| entry.path()).collect(),
    };
    let mut candidates = Vec::new();
    for folder in &folders {
        match &query.filter {
            // A whole id needs no listing.
            Filter::IdPrefix(id) if Uuid::try_parse(id).is_ok() => {
                let path = folder.join(format!("{id}.jsonl"));
                candidates.extend(Candidate::new(path.clone(), "", || path.metadata()));
            }
            filter => {
                let prefix = if let Filter::IdPrefix(prefix) = filter { prefix } else { "" };
                candidates.extend(
                    entries(folder)?.filter_map(|entry| Candidate::new(entry.path(), prefix, || entry.metadata())),
                );
            }
        }
    }
    if let Some(after) = &query.after {
        candidates.retain(|candidate| candidate.cursor() < *after);
    }
    candidates.sort_unstable_by(|a, b| b.cmp(a));
    let is_wanted = |info: &SessionInfo| match &query.filter {
        Filter::Name(name) => info.name.as_ref().is_some_and(|known| known.to_lowercase() == name.to_lowercase()),
        Filter::Used => info.created_at.is_some(),
        Filter::All | Filter::IdPrefix(_) | Filter::Holding(_) => true,
    };
    // `/a/b-c` and `/a/b/c` have the same key.
    let belongs = |info: &SessionInfo| match (&query.cwd, info.cwd.as_deref().map(Path::new)) {
        (Some(wanted), Some(own)) if wanted != own && workspace_key(wanted) == workspace_key(own) => !own.exists(),
        _ => true,
    };
    let may_hold = |candidate: &Candidate| match &query.filter {
        Filter::Holding(text) => {
            fs::read(&candidate.path).is_ok_and(|rows| memchr::memmem::find(&rows, text.as_bytes()).is_some())
        }
        _ => true,
    };
    let described = candidates.into_iter().filter(may_hold).map(Candidate::describe);
    Ok(described.filter(|session| is_wanted(&session.info) && belongs(&session.info)).take(query.limit).collect())
}

fn entries(folder: &Path) -> io::Result<impl Iterator<Item = fs::DirEntry> + use<>> {
    let listing = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => None,
        listing => Some(listing?),
    };
    Ok(listing.into_iter().flatten().flatten())
}

impl Candidate {
    fn new(path: PathBuf, prefix: &str, metadata: impl FnOnce() -> io::Result<fs::Metadata>) -> Option<Self> {
        let stem = path.file_name()?.to_str()?.strip_suffix(".jsonl").filter(|stem| stem.starts_with(prefix))?;
        let (id, metadata) = (Uuid::try_parse(stem).ok()?, metadata().ok().filter(|metadata| metadata.len() > 0)?);
        let modified_ns = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        Some(Self { modified_ns, id, size: metadata.len(), path })
    }

    /// Cursors sort as their candidates do.
    fn cursor(&self) -> String {
        format!("{:024}_{}", self.modified_ns, self.id)
    }

    fn describe(self) -> Stored {
        let last_modified = (self.modified_ns / 1_000_000) as i64;
        let (name, first_prompt, cwd, created_at) = (None, None, None, None);
        let mut info = SessionInfo {
            session_id: self.id,
            name,
            first_prompt,
            cwd,
            created_at,
            last_modified,
            size_bytes: self.size,
        };
        // One that cannot be read is still listed, and opening it says what is wrong.
        let _ = File::open(&self.path).and_then(|file| read_ends(file, &mut info));
        Stored { info, cursor: self.cursor(), place: self.path }
    }
}

/// What a journal says of itself up to its first prompt.
#[derive(Default)]
pub(in crate::store) struct Head {
    name: Option<String>,
    pub first_prompt: Option<String>,
    pub cwd: Option<String>,
    pub created_at: Option<i64>,
}

impl Head {
    pub fn read(rows: impl BufRead) -> io::Result<Self> {
        let mut head = Self::default();
        for line in rows.take(MAX_HEAD_BYTES).split(b'\n') {
            let line = line?;
            head.name = last_name_row(&line).map(|(_, name)| name).or(head.name);
            let line = text::decode(&line);
            let Ok(row) = Row::parse(&line) else { continue };
            head.cwd = head.cwd.or(row.cwd.as_deref().map(Into::into));
            let time = || row.timestamp.as_ref()?.parse().ok().map(jiff::Timestamp::as_millisecond);
            head.created_at = head.created_at.or_else(time);
            if row.is_prompt() {
                let blocks = row.content().unwrap_or_default().into_blocks();
                let first_text = blocks.iter().find_map(|block| block.as_text()).unwrap_or_default();
                head.first_prompt = Some(text::clip(first_text, FIRST_PROMPT_BYTES).into());
                break;
            }
        }
        Ok(head)
    }
}

fn read_ends(mut file: File, info: &mut SessionInfo) -> io::Result<()> {
    Head { name: info.name, first_prompt: info.first_prompt, cwd: info.cwd, created_at: info.created_at } =
        Head::read(BufReader::new(&file))?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(info.size_bytes.saturating_sub(END_BYTES)))?;
    file.read_to_end(&mut tail)?;
    info.name = last_name_row(&tail).map(|(_, name)| name).or(info.name.take());
    Ok(())
}

/// The last row among these that names the session, and the name.
pub(in crate::store) fn last_name_row(rows: &[u8]) -> Option<(&[u8], String)> {
    #[derive(serde::Deserialize)]
    struct Named {
        #[serde(rename = "customTitle")]
        name: String,
    }
    let found: Vec<usize> = memchr::memmem::find_iter(rows, b"\"custom-title\"").collect();
    found.into_iter().rev().find_map(|at| {
        let start = memchr::memrchr(b'\n', &rows[..at]).map_or(0, |end| end + 1);
        let row = &rows[start..at + memchr::memchr(b'\n', &rows[at..]).unwrap_or(rows.len() - at)];
        Some((row, json::parse::<Named>(str::from_utf8(row).ok()?).ok()?.name))
    })
}
