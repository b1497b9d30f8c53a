//! Which of the user's and the repository's files a session looks at, and whether it trusts the repository's.

use std::path::{Path, PathBuf};

use super::{Environment, split_list, trust};
use crate::{
    protocol::{Failure, Options},
    support::repository,
};

#[derive(Debug, Clone)]
pub struct Discovery {
    pub user: bool,
    pub project: bool,
    pub local: bool,
    pub trusted: bool,
    /// From the repository's root down to the workspace.
    pub folders: Vec<PathBuf>,
}

impl Discovery {
    pub fn resolve(options: &Options, env: &Environment, cwd: &Path) -> Result<Self, Failure> {
        let named = options.setting_sources.as_deref().map(split_list);
        if let Some(unknown) =
            named.iter().flatten().find(|name| !["user", "project", "local"].contains(&name.as_str()))
        {
            let message = format!("--setting-sources takes user, project and local, not {unknown:?}");
            return Err(Failure::invalid_option(message));
        }
        let is_named = |source: &str| named.iter().flatten().any(|name| name == source);
        let wants = |source: &str| is_named(source) || named.is_none() && options.bare != Some(true);
        // Under those SDKs, naming the repository's settings is how a program says that it trusts them.
        let implied_trust = env.launched_by_claude_sdk() && (is_named("project") || is_named("local"));
        let root = repository::root(cwd).unwrap_or(cwd);
        let mut folders: Vec<PathBuf> =
            cwd.ancestors().take_while(|folder| folder.starts_with(root)).map(Into::into).collect();
        folders.reverse();
        if let Some(root) = &options.project_config_root {
            folders = vec![super::real_folder(root, "--project-config-root")?];
        }
        let is_remembered = || super::home_folder(env).is_ok_and(|home| trust::is_remembered(&home, &folders));
        let trusted = options.trust.unwrap_or_else(|| implied_trust || is_remembered());
        Ok(Self { user: wants("user"), project: wants("project"), local: wants("local"), trusted, folders })
    }
}
