//! The permission settings of all layers, gathered but not yet parsed.

use std::path::{Path, PathBuf};

use super::{Environment, real_folder, settings::Layer, split_list};
use crate::protocol::{Behavior, Destination, Failure, Options, PermissionMode, PermissionPrompts};

#[derive(Debug, Clone)]
pub struct PermissionConfig {
    pub mode: PermissionMode,
    pub may_bypass: bool,
    pub rules: Vec<RuleText>,
    /// Real paths that count as the workspace too.
    pub extra_folders: Vec<PathBuf>,
    /// Whether the host answers `can_use_tool`.
    pub ask_host: bool,
    /// An MCP tool that answers in its place.
    pub prompt_tool: Option<String>,
    /// No approval reaches outside the workspace or a protected file, and the mode never widens. For a server's callers.
    pub confined: bool,
    pub sandbox: bool,
    /// The real paths of the settings, MCP files and plugins that options name.
    pub protected: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct RuleText {
    pub text: String,
    pub behavior: Behavior,
    /// The flag, or the file and line.
    pub origin: String,
    pub destination: Destination,
    /// What the path `/x` starts at.
    pub root: PathBuf,
    /// What the path `x` starts at.
    pub cwd: PathBuf,
}

impl PermissionConfig {
    pub fn can_ask(&self) -> bool {
        self.ask_host || self.prompt_tool.is_some()
    }

    /// `options` already holds what the layers set. Their rules and folders add to its own.
    pub(super) fn resolve(options: &Options, layers: &[Layer], cwd: &Path, env: &Environment) -> Result<Self, Failure> {
        let mode = options.permission_mode.unwrap_or_default();
        let asked = options.permission_prompt_tool.as_deref();
        let asked = asked.filter(|_| options.permission_prompts != Some(PermissionPrompts::None));
        let (ask_host, prompt_tool) = (asked == Some("stdio"), asked.filter(|name| *name != "stdio"));
        if let Some(name) = prompt_tool.filter(|name| !name.starts_with("mcp__")) {
            let message = format!("--permission-prompt-tool takes stdio or mcp__SERVER__TOOL, not {name:?}");
            return Err(Failure::invalid_option(message));
        }
        let bypasses = mode == PermissionMode::BypassPermissions;
        let forbidding = layers.iter().find_map(|layer| layer.forbids_bypass.as_ref());
        if let Some(file) = forbidding.filter(|_| bypasses) {
            return Err(Failure::invalid_option(format!(
                "{file} forbids bypassPermissions, with disableBypassPermissionsMode"
            )));
        }
        let mut rules = Vec::new();
        for (flag, behavior, list) in [
            ("--allowed-tools", Behavior::Allow, &options.allowed_tools),
            ("--disallowed-tools", Behavior::Deny, &options.disallowed_tools),
        ] {
            let (origin, destination) = (flag.to_owned(), Destination::CliArg);
            let blank =
                RuleText { text: String::new(), behavior, origin, destination, root: cwd.into(), cwd: cwd.into() };
            let texts = split_list(list.as_deref().unwrap_or_default());
            rules.extend(texts.into_iter().map(|text| RuleText { text, ..blank.clone() }));
        }
        rules.extend(layers.iter().flat_map(|layer| layer.rules.clone()));
        let named = options
            .add_dir
            .iter()
            .flatten()
            .flat_map(|folders| at_commas(folders))
            .map(|folder| real_folder(&env.expand_home(folder), "--add-dir"));
        let mut extra_folders = named.collect::<Result<Vec<_>, _>>()?;
        // A shared settings file may name a folder that this machine lacks.
        let shared = layers.iter().flat_map(|layer| &layer.folders);
        extra_folders.extend(shared.filter_map(|folder| env.expand_home(folder).canonicalize().ok()));
        let files = [&options.settings, &options.managed_settings]
            .into_iter()
            .flatten()
            .chain(options.mcp_config.iter().flatten());
        let plugins = [&options.plugin_dir, &options.plugin_dir_no_mcp].into_iter().flatten().flatten();
        Ok(Self {
            mode,
            may_bypass: forbidding.is_none() && (bypasses || options.allow_dangerously_skip_permissions == Some(true)),
            rules,
            extra_folders,
            ask_host,
            prompt_tool: prompt_tool.map(Into::into),
            protected: files
                .map(Path::new)
                .chain(plugins.map(PathBuf::as_path))
                .filter_map(|path| path.canonicalize().ok())
                .collect(),
            confined: false,
            sandbox: options.sandbox == Some(true),
        })
    }
}

/// A list of folders, unless it is the name of one.
fn at_commas(given: &Path) -> Vec<&Path> {
    match given.to_str() {
        Some(list) if !given.exists() => list.split(',').map(Path::new).collect(),
        _ => vec![given],
    }
}
