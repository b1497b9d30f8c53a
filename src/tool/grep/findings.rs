//! Gathering matches from many threads into the same first lines on every run, in bounded memory.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};
use parking_lot::Mutex;

use super::Mode;
use crate::{support::text, tool::Workspace};

const MAX_LINE_BYTES: usize = 500;
const MAX_OUTPUT_BYTES: usize = 50 << 10;

pub(super) struct Style<'a> {
    pub mode: Mode,
    pub only_matching: Option<&'a RegexMatcher>,
    /// Lines to keep, counted from the first.
    pub wanted: usize,
}

/// The output lines of the first files by path.
#[derive(Default)]
pub(super) struct Findings {
    kept: BTreeMap<PathBuf, Vec<String>>,
    kept_lines: usize,
    pub file_count: usize,
}

impl Findings {
    fn add(&mut self, path: &Path, lines: Vec<String>, wanted: usize) {
        self.file_count += 1;
        self.kept_lines += lines.len();
        self.kept.insert(path.into(), lines);
        // One line more than wanted stays, to show that there are more.
        while let Some(last) = self.kept.last_entry().filter(|last| self.kept_lines - last.get().len() > wanted) {
            self.kept_lines -= last.remove().len();
        }
    }

    fn has_room_for(&self, path: &Path, wanted: usize) -> bool {
        self.kept_lines <= wanted || self.kept.last_key_value().is_some_and(|(last, _)| path < last)
    }

    pub fn render(self, offset: usize, wanted: usize) -> String {
        let mut output = String::new();
        let mut next = offset;
        for line in self.kept.into_values().flatten().take(wanted).skip(offset) {
            if output.len() + line.len() > MAX_OUTPUT_BYTES {
                break;
            }
            output.extend([line.as_str(), "\n"]);
            next += 1;
        }
        match self.file_count {
            0 => "No matches.".into(),
            count if next == offset => format!("{count} files match, but nothing is at offset {offset}."),
            count if next < self.kept_lines => {
                format!("{output}[More follows; {count} files match. Narrow the search, or use offset {next}.]")
            }
            _ => output.trim_end_matches('\n').into(),
        }
    }
}

/// Takes one file's matches.
pub(super) struct FileSink<'a> {
    path: &'a Path,
    style: &'a Style<'a>,
    workspace: &'a Workspace,
    findings: &'a Mutex<Findings>,
    lines: Vec<String>,
    matches: usize,
    shown: bool,
}

impl<'a> FileSink<'a> {
    pub fn new(path: &'a Path, style: &'a Style, workspace: &'a Workspace, findings: &'a Mutex<Findings>) -> Self {
        Self { path, style, workspace, findings, lines: Vec::new(), matches: 0, shown: true }
    }

    pub fn finish(self) {
        if self.matches == 0 {
            return;
        }
        let name = self.workspace.display(self.path);
        let lines = match self.style.mode {
            _ if !self.shown => return self.findings.lock().file_count += 1,
            Mode::Content => self.lines,
            Mode::FilesWithMatches => vec![name.to_string()],
            Mode::Count => vec![format!("{name}:{}", self.matches)],
        };
        self.findings.lock().add(self.path, lines, self.style.wanted);
    }

    fn push(&mut self, separator: char, number: Option<u64>, bytes: &[u8]) {
        if self.lines.len() <= self.style.wanted {
            let number = number.map(|number| format!("{number}{separator}")).unwrap_or_default();
            let content = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_LINE_BYTES + 4)]);
            let content = text::clip(content.trim_end_matches(['\n', '\r']), MAX_LINE_BYTES);
            self.lines.push(format!("{}{separator}{number}{content}", self.workspace.display(self.path)));
        }
    }
}

impl Sink for FileSink<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        if self.matches == 0 {
            self.shown = self.findings.lock().has_room_for(self.path, self.style.wanted);
        }
        self.matches += 1;
        match (self.style.mode, self.style.only_matching) {
            _ if !self.shown => return Ok(false),
            (Mode::FilesWithMatches, _) => return Ok(false),
            (Mode::Count, _) => {}
            (Mode::Content, Some(matcher)) => matcher.find_iter(found.bytes(), |part| {
                self.push(':', found.line_number(), &found.bytes()[part]);
                true
            })?,
            (Mode::Content, None) => {
                for (line, later) in found.lines().zip(0..) {
                    self.push(':', found.line_number().map(|first| first + later), line);
                }
            }
        }
        Ok(self.lines.len() <= self.style.wanted)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.push('-', line.line_number(), line.bytes());
        Ok(true)
    }
}
