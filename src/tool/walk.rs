//! Walking a tree for Glob and Grep, as ripgrep does: ignore files apply, and links are not followed.

use std::{
    ffi::OsStr,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use globset::{GlobBuilder, GlobSet};
use ignore::{DirEntry, WalkBuilder, WalkState, types::Types};
use tokio_util::sync::CancellationToken;

use super::{ToolContext, ToolError};
use crate::process::files;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const VERSION_CONTROL_FOLDERS: [&str; 4] = [".git", ".hg", ".svn", ".jj"];

/// Globs on a path below a root. As in `.gitignore`, one without a slash matches at any depth.
pub(super) struct PathFilter {
    include: GlobSet,
    exclude: GlobSet,
}

impl PathFilter {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<Self, ToolError> {
        let invalid = |error: globset::Error| ToolError(format!("Invalid glob: {error}."));
        let (mut include, mut exclude) = (GlobSet::builder(), GlobSet::builder());
        for pattern in patterns {
            let (set, pattern) = pattern.strip_prefix('!').map_or((&mut include, pattern), |rest| (&mut exclude, rest));
            let anywhere = if pattern.contains('/') { "" } else { "**/" };
            let pattern = format!("{anywhere}{}", pattern.strip_prefix("./").unwrap_or(pattern));
            // Brackets may be part of a name, as in `app/[id]/page.tsx`.
            let literal = pattern.contains('[').then(|| pattern.split('[').collect::<Vec<_>>().join("[[]"));
            for pattern in literal.iter().chain([&pattern]) {
                set.add(GlobBuilder::new(pattern).literal_separator(true).build().map_err(invalid)?);
            }
        }
        Ok(Self { include: include.build().map_err(invalid)?, exclude: exclude.build().map_err(invalid)? })
    }

    /// `spellings` are one file's path from each place that a pattern may start at.
    fn admits(&self, spellings: &[&Path]) -> bool {
        let is_excluded = || spellings[0].ancestors().any(|part| self.exclude.is_match(part));
        (self.include.is_empty() || spellings.iter().any(|path| self.include.is_match(path)))
            && (self.exclude.is_empty() || !is_excluded())
    }
}

pub(super) struct Walk<'a> {
    pub root: &'a Path,
    pub filter: PathFilter,
    /// A glob may also start at the workspace, or be absolute.
    pub loose_globs: bool,
    pub types: Types,
    pub context: &'a ToolContext,
}

impl Walk<'_> {
    /// Visits each file from several threads, with a visitor for each. A visitor says whether it could read the file.
    /// Returns notes on what was missed.
    pub fn run<Visit: FnMut(&DirEntry) -> bool + Send>(
        &self,
        visitor: impl Fn() -> Visit,
    ) -> Result<String, ToolError> {
        let metadata = self.root.metadata().map_err(|error| self.context.workspace.open_error(self.root, &error))?;
        let (deadline, timed_out, unreadable) =
            (Instant::now() + TIME_LIMIT, AtomicBool::new(false), AtomicUsize::new(0));
        let step = |entry: Result<DirEntry, ignore::Error>, visit: &mut Visit, cancel: &CancellationToken| {
            if cancel.is_cancelled() || Instant::now() > deadline {
                timed_out.store(true, Ordering::Relaxed);
                return WalkState::Quit;
            }
            if !entry.is_ok_and(|entry| !self.wants(&entry) || visit(&entry)) {
                unreadable.fetch_add(1, Ordering::Relaxed);
            }
            WalkState::Continue
        };
        let mut builder = WalkBuilder::new(self.root);
        builder.hidden(false).types(self.types.clone()).current_dir(&self.context.workspace.root);
        let (read_filter, withheld) = (self.context.policy.read_filter(self.root), Arc::new(AtomicBool::new(false)));
        let note_withheld = withheld.clone();
        builder.filter_entry(move |entry| {
            let hidden = read_filter.hides(entry.path());
            if hidden {
                note_withheld.store(true, Ordering::Relaxed);
            }
            !hidden && !VERSION_CONTROL_FOLDERS.map(OsStr::new).contains(&entry.file_name())
        });
        if metadata.is_dir() {
            builder.build_parallel().run(|| {
                // Asking a token takes its lock, so each thread has its own.
                let (mut visit, cancel) = (visitor(), self.context.cancel.child_token());
                Box::new(move |entry| step(entry, &mut visit, &cancel))
            });
        } else {
            for entry in builder.build() {
                step(entry, &mut visitor(), &self.context.cancel);
            }
        }
        let mut notes = String::new();
        if withheld.load(Ordering::Relaxed) {
            notes.push_str("\n[Files that a permission rule covers were left out.]");
        }
        if timed_out.into_inner() {
            notes.push_str("\n[Stopped after 60 s, so this is incomplete. Narrow the path.]");
        }
        if let count @ 1.. = unreadable.into_inner() {
            notes.push_str(&format!("\n[{count} files or folders could not be read.]"));
        }
        Ok(notes)
    }

    fn wants(&self, entry: &DirEntry) -> bool {
        let from = |start: &Path| files::below(start, entry.path()).unwrap_or(entry.path());
        let is_admitted = || match self.loose_globs {
            true => self.filter.admits(&[from(self.root), from(&self.context.workspace.root), entry.path()]),
            false => self.filter.admits(&[from(self.root)]),
        };
        entry.file_type().is_some_and(|kind| !kind.is_dir()) && (entry.depth() == 0 || is_admitted())
    }
}
