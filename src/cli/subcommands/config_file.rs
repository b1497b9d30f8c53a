//! The files that subcommands edit, and where a session looks for them.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

use crate::{
    cli::environment,
    config::{self, Discovery, Environment},
    permission::path::real_path,
    process::{files::Readers, json_file},
    protocol::{Failure, Options},
};

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(in crate::cli) struct Workdir {
    /// The workspace [default: the current folder]
    #[arg(short = 'C', long, value_name = "DIR", help_heading = "Workspace")]
    workdir: Option<PathBuf>,
}

/// Found without reading any file, so that a subcommand can mend one that stops sessions from starting.
pub(super) struct Places {
    pub env: Environment,
    pub home: PathBuf,
    pub cwd: PathBuf,
    /// From the repository's root down to the workspace.
    pub folders: Vec<PathBuf>,
}

impl Places {
    pub fn find(Workdir { workdir }: &Workdir) -> Result<Self, Failure> {
        let env = environment::guarded();
        let cwd = config::real_folder(workdir.as_deref().unwrap_or(Path::new(".")), "the workspace")?;
        let folders = Discovery::resolve(&Options::default(), &env, &cwd)?.folders;
        Ok(Self { home: config::home_folder(&env)?, env, cwd, folders })
    }

    pub fn repository(&self) -> &Path {
        self.folders.first().unwrap_or(&self.cwd)
    }

    pub fn project_file(&self, path: PathBuf) -> ConfigFile {
        ConfigFile { path, readers: Readers::Usual, boundary: Some(self.repository().into()) }
    }
}

pub(super) struct ConfigFile {
    pub path: PathBuf,
    readers: Readers,
    /// A repository's file may be a link, but not to one of the user's.
    boundary: Option<PathBuf>,
}

impl ConfigFile {
    pub fn of_user(path: PathBuf, readers: Readers) -> Self {
        Self { path, readers, boundary: None }
    }

    /// What a reader should know about an entry in this file.
    pub fn condition(&self) -> &'static str {
        if self.boundary.is_some() { " It applies where the repository is trusted, as with --trust." } else { "" }
    }

    pub fn edit<T>(&self, change: impl FnOnce(&mut Map<String, Value>) -> io::Result<T>) -> Result<T, Failure> {
        let edited = real_path(&self.path).and_then(|real| {
            if self.boundary.as_ref().is_some_and(|boundary| !real.starts_with(boundary)) {
                return Err(io::Error::other("a link leads out of the repository"));
            }
            json_file::edit(&real, self.readers, change)
        });
        edited.map_err(|error| Failure::invalid_option(format!("{} is left as it was: {error}", self.path.display())))
    }
}

/// The only one of `files`, which are those that have `what`.
pub(super) fn only_holder<T>(mut files: Vec<(ConfigFile, T)>, what: &str) -> Result<(ConfigFile, T), Failure> {
    if files.len() > 1 {
        let names: Vec<String> = files.iter().map(|(file, _)| file.path.display().to_string()).collect();
        let message = format!("{what} is in {}; choose with --scope, or with -C", names.join(" and "));
        return Err(Failure::invalid_option(message));
    }
    files.pop().ok_or_else(|| Failure::invalid_option(format!("{what} is in none of the files for this workspace")))
}
