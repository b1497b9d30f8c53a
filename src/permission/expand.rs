//! Which files a shell command's paths stand for. Where bash could match less, this matches more.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;

use super::{path::Target, shell::Word};
use crate::support::text::matches_wildcards;

/// Folder entries that one decision may look at.
const MAX_ENTRIES: usize = 200_000;
const MAX_MATCHES: usize = 10_000;

/// Which files below a folder a program visits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    All,
    /// What git tracks.
    Tracked,
    /// As ripgrep by default: neither ignored nor hidden.
    Visible,
}

#[derive(Default)]
pub(super) struct Expander {
    visited: usize,
    listings: HashMap<(PathBuf, Reach), Vec<PathBuf>>,
    /// A glob matched a name that a program would take for a flag.
    pub found_flag: bool,
}

impl Expander {
    pub fn targets(&mut self, start: &Target, path: &Word) -> io::Result<Vec<Target>> {
        let Word::Glob(pattern) = path else { return Ok(vec![start.join(path.text().as_ref())?]) };
        let mut found = vec![start.join(if pattern.starts_with('/') { "/" } else { "" }.as_ref())?];
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            let (literal, wildcards) = unescape(part);
            let mut next = Vec::new();
            for folder in &found {
                // With no match, bash passes the pattern on as it is.
                next.push(folder.join(literal.as_ref())?);
                wildcards.iter().try_for_each(|wildcards| self.add_matches(folder, wildcards, &mut next))?;
            }
            found = next;
        }
        Ok(found)
    }

    /// All below `root` that a program would visit. The listing is kept, since each rule asks again.
    pub fn below(&mut self, root: &Path, reach: Reach) -> io::Result<&[PathBuf]> {
        let key = (root.to_owned(), reach);
        if root.is_dir() && !self.listings.contains_key(&key) {
            let tracked = (reach == Reach::Tracked).then(|| super::git::tracked_below(root)).flatten();
            let listing = tracked.map_or_else(|| self.walk(root, reach == Reach::Visible), Ok)?;
            self.listings.insert(key.clone(), listing);
        }
        Ok(self.listings.get(&key).map_or(&[], Vec::as_slice))
    }

    fn walk(&mut self, root: &Path, as_ripgrep: bool) -> io::Result<Vec<PathBuf>> {
        let mut walk = WalkBuilder::new(root);
        walk.standard_filters(as_ripgrep);
        if as_ripgrep {
            walk.add_custom_ignore_filename(".rgignore");
        }
        walk.build().flatten().map(|entry| self.count_entry().map(|()| entry.into_path())).collect()
    }

    fn add_matches(&mut self, folder: &Target, wildcards: &str, matches: &mut Vec<Target>) -> io::Result<()> {
        let wants_hidden = wildcards.starts_with('.');
        // Before version 5.2, bash lets `.*` match the parent folder.
        if wants_hidden && matches_wildcards(wildcards, "..") {
            matches.push(folder.join("..".as_ref())?);
        }
        for entry in fs::read_dir(&folder.real).into_iter().flatten().flatten() {
            self.count_entry()?;
            let name = entry.file_name();
            let text = name.to_string_lossy();
            if text.starts_with('.') && !wants_hidden || !matches_wildcards(wildcards, &text) {
                continue;
            }
            if matches.len() == MAX_MATCHES {
                return Err(too_many());
            }
            self.found_flag |= text.starts_with('-');
            matches.push(if entry.file_type()?.is_symlink() {
                folder.join(name.as_ref())?
            } else {
                Target { named: folder.named.join(&name), real: folder.real.join(&name) }
            });
        }
        Ok(())
    }

    fn count_entry(&mut self) -> io::Result<()> {
        self.visited += 1;
        if self.visited > MAX_ENTRIES { Err(too_many()) } else { Ok(()) }
    }
}

fn too_many() -> io::Error {
    io::Error::other("it covers too many files to check")
}

/// One part of a pattern as plain text, and, if it is a glob, with `*` for each wildcard and for any bracket class.
fn unescape(part: &str) -> (String, Option<String>) {
    let (mut literal, mut wildcards, mut is_glob, mut in_class) = (String::new(), String::new(), false, false);
    let mut characters = part.chars();
    while let Some(character) = characters.next() {
        let escaped = (character == '\\').then(|| characters.next()).flatten();
        literal.push(escaped.unwrap_or(character));
        // A class ends at the last `]` at the latest, however bash reads those before.
        let was_in_class = in_class;
        in_class = (in_class || character == '[') && characters.as_str().contains(']');
        if was_in_class || in_class || matches!(character, '*' | '?') {
            wildcards.push('*');
            is_glob = true;
        } else {
            wildcards.push(escaped.unwrap_or(character));
        }
    }
    (literal, is_glob.then_some(wildcards))
}
