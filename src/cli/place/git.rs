//! Running git for ourselves. In a repository that is not trusted, it starts no program that the repository names.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use super::worktree;
use crate::{
    cli::environment,
    config::{Config, Environment},
    protocol::Failure,
    support::text,
};

/// The checkout of a large repository takes minutes.
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// Set when a git hook starts us, they would send every command to that hook's checkout.
const REDIRECTIONS: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];
const INERT: [&str; 6] =
    ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"];
const FILTER: &str = "filter.";
const CONDITIONAL: &str = "includeif.";

pub(super) struct Repository {
    /// The root of the checkout that the user stands in.
    pub checkout: PathBuf,
    /// The root of the main one.
    pub root: PathBuf,
    /// The git folder that all its checkouts share.
    pub common: PathBuf,
    is_trusted: bool,
    env: Vec<(OsString, OsString)>,
}

impl Repository {
    pub async fn around(config: &Config, env: &Environment) -> Result<Self, Failure> {
        let mut env = environment::without_credentials(env, config);
        env.retain(|(name, _)| !REDIRECTIONS.iter().any(|other| name == other));
        let (checkout, root, common) = Default::default();
        let mut found = Self { checkout, root, common, is_trusted: config.discovery.trusted, env };
        found.checkout = found.path(&config.cwd, "--show-toplevel").await?;
        found.common = found.path(&config.cwd, "--git-common-dir").await?;
        found.root = found.common.parent().filter(|_| found.common.ends_with(".git")).unwrap_or(&found.checkout).into();
        Ok(found)
    }

    /// Whether `folder` is in one of its checkouts, or was in a worktree of ours.
    pub async fn holds(&self, folder: &Path) -> bool {
        worktree::split(self, folder).is_some() || self.is_found_from(folder).await
    }

    pub async fn is_found_from(&self, folder: &Path) -> bool {
        self.path(folder, "--git-common-dir").await.is_ok_and(|common| common == self.common)
    }

    /// Their URLs.
    pub async fn remotes(&self) -> Result<Vec<String>, Failure> {
        let listing = self.git(&self.checkout, &["remote", "-v"]).await?;
        Ok(listing.lines().filter_map(|line| line.split_whitespace().nth(1)).map(Into::into).collect())
    }

    /// A filter runs on checkout. It cannot just be left out, since the files would then have other contents.
    pub async fn check_filters(&self) -> Result<(), Failure> {
        if self.is_trusted {
            return Ok(());
        }
        let listing = self.git(&self.checkout, &["config", "--list", "--show-scope", "-z"]).await?;
        let fields: Vec<&str> = listing.split_terminator('\0').collect();
        for entry in fields.chunks_exact(2).filter(|entry| matches!(entry[0], "local" | "worktree")) {
            let (key, value) = entry[1].split_once('\n').unwrap_or((entry[1], ""));
            // A condition that does not hold here may hold in the worktree.
            if key.starts_with(FILTER) || key.starts_with(CONDITIONAL) && !self.has_no_filter(value).await {
                return Err(Failure::invalid_option(format!(
                    "the repository is not trusted, and its git setting {key} could run a program on checkout. \
                     To allow that, pass --trust"
                )));
            }
        }
        Ok(())
    }

    async fn has_no_filter(&self, file: &str) -> bool {
        let listing =
            self.git(&self.checkout, &["config", "--file", file, "--includes", "--list", "--name-only"]).await;
        let is_plain = |key: &str| !key.starts_with(FILTER) && !key.starts_with(CONDITIONAL);
        let path = Path::new(file);
        path.is_absolute() && listing.map_or(!path.exists(), |keys| keys.lines().all(is_plain))
    }

    /// Its output, without the last line end.
    pub async fn git(&self, folder: &Path, words: &[&str]) -> Result<String, Failure> {
        let failed = |why: &dyn std::fmt::Display| Failure::invalid_option(format!("git {}: {why}", words[0]));
        let mut command = tokio::process::Command::new("git");
        command.env_clear().envs(self.env.iter().cloned()).env("GIT_TERMINAL_PROMPT", "0");
        if !self.is_trusted {
            command.args(INERT).env("GIT_NO_LAZY_FETCH", "1");
        }
        let running = command.arg("-C").arg(folder).args(words).stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(TIME_LIMIT, running).await.map_err(|_| failed(&"it took over 10 minutes"))?;
        let output = output.map_err(|error| failed(&format!("cannot start git: {error}")))?;
        if !output.status.success() {
            return Err(failed(&text::clip_middle(text::decode(&output.stderr).trim(), 2000)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into())
    }

    async fn path(&self, folder: &Path, which: &str) -> Result<PathBuf, Failure> {
        self.git(folder, &["rev-parse", "--path-format=absolute", which]).await.map(Into::into)
    }
}
