//! The system prompt: ours or the host's, then the user's and the repository's instructions.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::{
    config::{Config, Discovery},
    extension::library::markdown_files,
    permission::{Policy, ReadFilter},
    process::files,
    support::text,
};

const BUILT_IN: &str = include_str!("system_prompt.md");
/// Matched in any case.
const SHARED_NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const LOCAL_NAME: &str = "CLAUDE.local.md";
const MAX_FILE_BYTES: usize = 256 << 10;
const MAX_FILES: usize = 64;

pub(super) struct SystemPrompt {
    pub text: String,
    /// Files that were left out, and why.
    pub warnings: Vec<String>,
}

pub(super) fn system_prompt(config: &Config, policy: &Policy) -> SystemPrompt {
    let mut found = Instructions { denied: policy.read_filter("/".as_ref()), ..Instructions::default() };
    let Discovery { user, project, local, folders, .. } = &config.discovery;
    found.add_folder(&config.home, None, if *user { &SHARED_NAMES } else { &[] });
    let names = [if *project { &SHARED_NAMES[..] } else { &[] }, if *local { &[LOCAL_NAME] } else { &[] }].concat();
    found.add_rules(&config.home, None, *user);
    for folder in folders {
        found.add_folder(folder, Some(folder), &names);
        found.add_folder(&folder.join(".claude"), Some(folder), &names);
        found.add_rules(&folder.join(".claude"), Some(folder), *project);
    }
    let files = found.files.iter().map(|(path, text)| format!("Instructions from {}:\n\n{text}", path.display()));
    let base = config.system_prompt.as_deref().unwrap_or(BUILT_IN).to_owned();
    let parts: Vec<String> = [base].into_iter().chain(config.append_system_prompt.clone()).chain(files).collect();
    let parts: Vec<&str> = parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect();
    SystemPrompt { text: parts.join("\n\n"), warnings: found.warnings }
}

#[derive(Default)]
struct Instructions {
    denied: ReadFilter,
    files: Vec<(PathBuf, String)>,
    warnings: Vec<String>,
}

impl Instructions {
    fn add_folder(&mut self, folder: &Path, boundary: Option<&Path>, wanted: &[&str]) {
        let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let rank = |name: &std::ffi::OsStr| wanted.iter().position(|wanted| name.eq_ignore_ascii_case(wanted));
        let mut ranked: Vec<_> = names.filter_map(|name| Some((rank(&name)?, name))).collect();
        ranked.sort();
        ranked.into_iter().for_each(|(_, name)| self.add_file(&folder.join(name), boundary));
    }

    fn add_rules(&mut self, folder: &Path, boundary: Option<&Path>, is_wanted: bool) {
        let files = if is_wanted { markdown_files(&folder.join("rules")) } else { Vec::new() };
        files.iter().take(MAX_FILES + 1).for_each(|path| self.add_file(path, boundary));
    }

    /// Adds the file, and then those that it names as `@path` outside of code.
    fn add_file(&mut self, path: &Path, boundary: Option<&Path>) {
        let text = match self.read(path, boundary) {
            Ok(text) if text.is_empty() || self.files.iter().any(|(_, known)| *known == text) => return,
            Ok(text) => text,
            Err(error) => return self.warnings.push(format!("{} was left out: {error}", path.display())),
        };
        let prose =
            text.split('`').step_by(2).flat_map(|prose| prose.split_whitespace().chain(prose.lines().map(str::trim)));
        let named = prose.filter_map(|word| Some(word.strip_prefix('@')?.trim_end_matches(['.', ',', ';', ':', ')'])));
        let imports: Vec<PathBuf> = named.map(|name| path.with_file_name(name)).filter(|path| path.is_file()).collect();
        self.files.push((path.into(), text));
        imports.iter().take(MAX_FILES).for_each(|import| self.add_file(import, boundary));
    }

    fn read(&self, path: &Path, boundary: Option<&Path>) -> io::Result<String> {
        let real = path.canonicalize()?;
        if self.files.iter().any(|(known, _)| *known == real) {
            return Ok(String::new());
        }
        // A repository could otherwise link to any of the user's files, and have it sent to the provider.
        if boundary.is_some_and(|root| !real.starts_with(root)) {
            return Err(io::Error::other("it leads out of the folder whose instructions name it"));
        }
        if self.denied.hides_what_leads_to(path) {
            return Err(io::Error::other("a permission rule covers it"));
        }
        if self.files.len() == MAX_FILES {
            return Err(io::Error::other(format!("there are over {MAX_FILES} instruction files")));
        }
        let bytes = text::read_at_most(files::open_regular(&real)?.0, MAX_FILE_BYTES)?;
        Ok(text::decode(&bytes).trim().replace("\r\n", "\n"))
    }
}
