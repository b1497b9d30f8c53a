//! Plugins: folders that bring skills, commands, agents, hooks and MCP servers.

use std::path::{Path, PathBuf};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    CommandHook, HookFolders,
    files::{deserialize, read_json},
    hooks,
    mcp::ServerFile,
    real_folder,
};
use crate::protocol::{Failure, McpServers};

#[derive(Debug, Clone)]
pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    pub(super) has_servers: bool,
    pub(super) manifest: Manifest,
}

/// Each part is a path, a list of them, or for hooks and servers the thing itself. It adds to the usual place.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Manifest {
    name: Option<String>,
    commands: Value,
    agents: Value,
    skills: Value,
    hooks: Value,
    mcp_servers: Value,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "hooks by event, as in settings")]
enum HookFile {
    Wrapped { hooks: hooks::Table },
    Bare(hooks::Table),
}

impl Default for HookFile {
    fn default() -> Self {
        Self::Bare(hooks::Table::new())
    }
}

impl Plugin {
    pub fn open(folder: &Path) -> Result<Self, Failure> {
        let root = real_folder(folder, "the plugin")?;
        let manifest: Manifest = read_json(&root.join(".claude-plugin/plugin.json"))?;
        let name = manifest.name.clone().unwrap_or_else(|| root.file_name().unwrap_or_default().display().to_string());
        Ok(Self { name, root, has_servers: true, manifest })
    }

    /// The files and folders that hold its `commands`, `agents` or `skills`.
    pub fn places(&self, part: &str) -> Vec<PathBuf> {
        let Manifest { commands, agents, skills, .. } = &self.manifest;
        let named = [("commands", commands), ("agents", agents), ("skills", skills)];
        self.paths(part, named.into_iter().find(|(name, _)| *name == part).map_or(&Value::Null, |(_, more)| more))
    }

    pub(super) fn hooks(&self, ignored: &mut Vec<String>) -> Result<Vec<CommandHook>, Failure> {
        let files = self.parts("hooks/hooks.json", &self.manifest.hooks)?.into_iter();
        let tables = files.map(|(HookFile::Wrapped { hooks } | HookFile::Bare(hooks))| hooks);
        let folders = HookFolders { project: None, plugin: Some(self.root.clone()) };
        Ok(tables.flat_map(|table| hooks::read(table, &folders, ignored)).collect())
    }

    pub(super) fn servers(&self) -> Result<McpServers, Failure> {
        let files: Vec<ServerFile> = self.parts(".mcp.json", &self.manifest.mcp_servers)?;
        let servers = files.into_iter().flat_map(|file| file.0);
        Ok(servers.map(|(name, server)| (format!("plugin:{}:{name}", self.name), server)).collect())
    }

    fn parts<T: DeserializeOwned + Default>(&self, usual: &str, declared: &Value) -> Result<Vec<T>, Failure> {
        let inline = declared.is_object().then(|| deserialize(&declared.to_string(), &self.name));
        self.paths(usual, declared).iter().map(|path| read_json(path)).chain(inline).collect()
    }

    fn paths(&self, usual: &str, declared: &Value) -> Vec<PathBuf> {
        let named = declared.as_array().map_or(std::slice::from_ref(declared), Vec::as_slice);
        let mut paths = vec![self.root.join(usual)];
        for path in named.iter().filter_map(Value::as_str).map(|path| self.root.join(path)) {
            paths.extend((!paths.contains(&path)).then_some(path));
        }
        paths
    }
}
