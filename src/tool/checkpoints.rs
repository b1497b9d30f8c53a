//! Keeping files as they were before Edit and Write changed them, and putting them back.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use similar::{ChangeTag, TextDiff};

use super::{Workspace, file_change::read_if_present, text_file::DIFF_TIME};
use crate::{
    permission::path::real_path,
    process::files,
    protocol::{ErrorCode, Failure, Rewind},
    store::{Checkpoint, ContentHash, Journal, OwnRow, Transcript},
    support::{task::blocking, text},
};

/// Call this before the change. With `keep`, what the file holds now can be restored.
pub(super) async fn record(
    journal: &dyn Journal,
    path: &Path,
    before: Option<&[u8]>,
    after: Option<&[u8]>,
    keep: bool,
) -> Result<(), Failure> {
    let checkpoint = Checkpoint {
        path: path.to_string_lossy().into_owned().into(),
        before: before.map(ContentHash::of),
        after: after.map(ContentHash::of),
    };
    if let Some((hash, contents)) = checkpoint.before.zip(before).filter(|_| keep) {
        journal.save_contents(hash, contents.to_vec()).await?;
    }
    journal.append(OwnRow::Checkpoint(&checkpoint).encode()).await
}

/// One file that a rewind would change.
struct Restoration {
    path: PathBuf,
    current: Option<ContentHash>,
    original: Option<ContentHash>,
    /// It holds, or passed through, something that we did not write.
    conflicts: bool,
    /// Why not even `force` can put it back.
    obstacle: Option<String>,
}

impl Workspace {
    /// Puts back every file that Edit and Write changed since the prompt `uuid`. All is checked before any is written.
    pub async fn rewind(
        &self,
        journal: &dyn Journal,
        uuid: String,
        dry_run: bool,
        force: bool,
    ) -> Result<Rewind, Failure> {
        let rows = journal.read().await?;
        let plan =
            blocking(move || Transcript::parse(&text::decode(&rows))?.checkpoints_since(&uuid).map(plan)).await?;
        let name = |file: &Restoration| file.path.to_string_lossy().into_owned();
        let conflicts: Vec<String> = plan.iter().filter(|file| file.conflicts).map(name).collect();
        let can_rewind = force || conflicts.is_empty();
        let (plan, stuck): (Vec<_>, Vec<_>) = plan.into_iter().partition(|file| file.obstacle.is_none());
        let mut report =
            Rewind { can_rewind, files_changed: plan.iter().map(name).collect(), conflicts, ..Rewind::default() };
        for file in &plan {
            let (current, original) = file.both_versions(journal).await?;
            let (insertions, deletions) =
                blocking(move || count_lines(&current.unwrap_or_default(), &original.unwrap_or_default())).await;
            (report.insertions, report.deletions) = (report.insertions + insertions, report.deletions + deletions);
        }
        if dry_run {
            return Ok(report);
        }
        if !can_rewind {
            let message = format!(
                "nothing was rewound, since these were also changed by something else: {}. Send force to overwrite them",
                report.conflicts.join(", ")
            );
            return Err(Failure::new(ErrorCode::RewindConflict, message));
        }
        let mut left: Vec<String> = stuck
            .iter()
            .map(|file| failure(&file.path, &file.obstacle.as_deref().unwrap_or_default()).message)
            .collect();
        for file in &plan {
            match file.restore(journal).await {
                Ok(()) => self.tell_model(format!("The user put {} back as it was earlier.", file.path.display())),
                Err(failure) => left.push(failure.message),
            }
        }
        if !left.is_empty() {
            return Err(Failure::new(
                ErrorCode::RewindIncomplete,
                format!("all else was rewound, but: {}", left.join("; ")),
            ));
        }
        Ok(report)
    }
}

fn plan(checkpoints: Vec<Checkpoint>) -> Vec<Restoration> {
    let mut by_file = BTreeMap::<PathBuf, Vec<Checkpoint>>::new();
    checkpoints.into_iter().for_each(|checkpoint| by_file.entry(checkpoint.path.clone()).or_default().push(checkpoint));
    let mut plan = Vec::new();
    for (path, changes) in by_file {
        let (current, mut obstacle) = match read_in_place(&path) {
            Ok(contents) => (contents.as_deref().map(ContentHash::of), None),
            Err(error) => (Some(ContentHash::of(b"unreadable")), Some(error.to_string())),
        };
        if path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            obstacle = Some("it is read-only".into());
        }
        // A checkpoint comes before its change, which may then have failed.
        let follows = |change: &Checkpoint, state| state == change.after || state == change.before;
        let later_states = changes.iter().skip(1).map(|change| change.before).chain([current]);
        let conflicts =
            obstacle.is_some() || !changes.iter().zip(later_states).all(|(change, state)| follows(change, state));
        let original = changes.first().and_then(|change| change.before);
        plan.extend((current != original).then_some(Restoration { path, current, original, conflicts, obstacle }));
    }
    plan
}

impl Restoration {
    async fn both_versions(&self, journal: &dyn Journal) -> Result<(Option<Vec<u8>>, Option<Vec<u8>>), Failure> {
        let path = self.path.clone();
        let current = blocking(move || read_in_place(&path)).await.map_err(|error| failure(&self.path, &error))?;
        if current.as_deref().map(ContentHash::of) != self.current {
            return Err(failure(&self.path, &"it is being changed"));
        }
        let Some(hash) = self.original else { return Ok((current, None)) };
        let gone = || failure(&self.path, &"its checkpoint is gone");
        Ok((current, Some(journal.load_contents(hash).await?.ok_or_else(gone)?)))
    }

    /// A rewind is a change like any other, so what it overwrites is kept too.
    async fn restore(&self, journal: &dyn Journal) -> Result<(), Failure> {
        let (current, original) = self.both_versions(journal).await?;
        record(journal, &self.path, current.as_deref(), original.as_deref(), true).await?;
        let path = self.path.clone();
        let write = move || {
            let unchanged =
                || (read_in_place(&path)? == current).then_some(()).ok_or(io::Error::other("it is being changed"));
            original.map_or_else(
                || unchanged().and_then(|()| fs::remove_file(&path)),
                |contents| files::replace(&path, &contents, unchanged),
            )
        };
        blocking(write).await.map_err(|error| failure(&self.path, &error))
    }
}

fn read_in_place(path: &Path) -> io::Result<Option<Vec<u8>>> {
    if real_path(path)? != path {
        return Err(io::Error::other("a link now leads it elsewhere"));
    }
    read_if_present(path)
}

fn count_lines(current: &[u8], original: &[u8]) -> (usize, usize) {
    let (current, original) = (text::decode(current), text::decode(original));
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&*current, &*original);
    let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count();
    (count(ChangeTag::Insert), count(ChangeTag::Delete))
}

fn failure(path: &Path, reason: &dyn std::fmt::Display) -> Failure {
    Failure::new(ErrorCode::RewindConflict, format!("cannot rewind {}: {reason}", path.display()))
}
