//! The system prompt: ours or the host's, then the user's and the repository's instructions.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::{config::Config, process::files, support::text};

const BUILT_IN: &str = include_str!("system_prompt.md");
/// Matched in any case.
const FILE_NAMES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"];
const MAX_FILE_BYTES: usize = 256 << 10;
const MAX_FILES: usize = 64;

pub(super) struct SystemPrompt {
    pub text: String,
    /// Files that were left out, and why.
    pub warnings: Vec<String>,
}

pub(super) fn system_prompt(config: &Config) -> SystemPrompt {
    let mut found = Instructions::default();
    found.add_folder(&config.home, None);
    let root = config.cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&config.cwd);
    let folders: Vec<&Path> = config.cwd.ancestors().take_while(|folder| folder.starts_with(root)).collect();
    for folder in folders.into_iter().rev() {
        found.add_folder(folder, Some(root));
        found.add_folder(&folder.join(".claude"), Some(root));
    }
    let files = found.files.iter().map(|(path, text)| format!("Instructions from {}:\n\n{text}", path.display()));
    let base = config.system_prompt.as_deref().unwrap_or(BUILT_IN).to_owned();
    let parts: Vec<String> = [base].into_iter().chain(config.append_system_prompt.clone()).chain(files).collect();
    let parts: Vec<&str> = parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect();
    SystemPrompt { text: parts.join("\n\n"), warnings: found.warnings }
}

#[derive(Default)]
struct Instructions {
    files: Vec<(PathBuf, String)>,
    warnings: Vec<String>,
}

impl Instructions {
    fn add_folder(&mut self, folder: &Path, boundary: Option<&Path>) {
        let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let rank = |name: &std::ffi::OsStr| FILE_NAMES.iter().position(|wanted| name.eq_ignore_ascii_case(wanted));
        let mut ranked: Vec<_> = names.filter_map(|name| Some((rank(&name)?, name))).collect();
        ranked.sort();
        ranked.into_iter().for_each(|(_, name)| self.add_file(&folder.join(name), boundary));
    }

    /// Adds the file, and then those that it names on a line as `@path`.
    fn add_file(&mut self, path: &Path, boundary: Option<&Path>) {
        let text = match self.read(path, boundary) {
            Ok(text) if text.is_empty() || self.files.iter().any(|(_, known)| *known == text) => return,
            Ok(text) => text,
            Err(error) => return self.warnings.push(format!("{} was left out: {error}", path.display())),
        };
        let named = text.lines().filter_map(|line| line.trim().strip_prefix('@'));
        let imports: Vec<PathBuf> = named.map(|name| path.with_file_name(name)).filter(|path| path.is_file()).collect();
        self.files.push((path.into(), text));
        imports.iter().take(MAX_FILES).for_each(|import| self.add_file(import, boundary));
    }

    fn read(&self, path: &Path, boundary: Option<&Path>) -> io::Result<String> {
        let real = path.canonicalize()?;
        // A repository could otherwise link to any of the user's files, and have it sent to the provider.
        if boundary.is_some_and(|root| !real.starts_with(root)) {
            return Err(io::Error::other("it leads outside the repository"));
        }
        if self.files.len() == MAX_FILES {
            return Err(io::Error::other(format!("there are over {MAX_FILES} instruction files")));
        }
        let bytes = text::read_at_most(files::open_regular(&real)?.0, MAX_FILE_BYTES)?;
        Ok(text::decode(&bytes).trim().replace("\r\n", "\n"))
    }
}
