//! Which MCP servers a session has, from files, plugins and flags.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    Discovery, Environment, Plugin,
    files::{deserialize, json_or_file, read_json},
    settings::Layer,
    untrusted_notice,
};
use crate::protocol::{Failure, McpScope, McpServerConfig, McpServers, Options};

#[derive(Debug, Clone, PartialEq)]
pub struct ServerEntry {
    pub scope: McpScope,
    pub config: McpServerConfig,
    pub plugin_root: Option<PathBuf>,
}

/// `{"mcpServers": servers}`, or the servers alone.
#[derive(Default, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct ServerFile(pub McpServers);

impl TryFrom<Map<String, Value>> for ServerFile {
    type Error = String;

    fn try_from(mut file: Map<String, Value>) -> Result<Self, String> {
        let key = file.keys().find(|key| key.eq_ignore_ascii_case("mcpServers")).cloned();
        let mut servers = key.and_then(|key| file.remove(&key)).unwrap_or(file.into());
        for server in servers.as_object_mut().into_iter().flat_map(Map::values_mut) {
            ["env", "args", "headers"].into_iter().for_each(|key| server.get_mut(key).into_iter().for_each(as_text));
        }
        serde_path_to_error::deserialize(servers).map(Self).map_err(|error| error.to_string())
    }
}

/// People write a port as a number.
fn as_text(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(as_text),
        Value::Object(fields) => fields.values_mut().for_each(as_text),
        Value::Number(_) | Value::Bool(_) => *value = value.to_string().into(),
        Value::String(_) | Value::Null => {}
    }
}

impl ServerEntry {
    pub fn new(scope: McpScope, config: McpServerConfig) -> Self {
        let scope = if config.kind.as_deref() == Some("sdk") { McpScope::Dynamic } else { scope };
        Self { scope, config, plugin_root: None }
    }

    /// `text`, with values for `${NAME}` and `${NAME:-default}`. The error names a variable that is not set.
    pub fn expand(&self, text: &str, env: &Environment, cwd: &Path) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, (reference, after))) =
            rest.split_once("${").and_then(|(before, after)| Some((before, after.split_once('}')?)))
        {
            let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, or)| (name, Some(or)));
            let value = match name {
                "CLAUDE_PLUGIN_ROOT" => self.plugin_root.as_deref().and_then(Path::to_str),
                "CLAUDE_PROJECT_DIR" => cwd.to_str(),
                _ => env.get(name),
            };
            expanded.extend([before, value.or(default).ok_or_else(|| format!("the variable {name} is not set"))?]);
            rest = after;
        }
        Ok(expanded + rest)
    }
}

pub fn user_file(home: &Path) -> PathBuf {
    home.join("mcp.json")
}

pub fn project_file(folder: &Path) -> PathBuf {
    folder.join(".mcp.json")
}

pub fn read_file(path: &Path) -> Result<McpServers, Failure> {
    read_json(path).map(|file: ServerFile| file.0)
}

/// A later source replaces an earlier one's server of the same name.
pub(super) fn gather(
    options: &Options,
    layers: &[Layer],
    (discovery, home): (&Discovery, &Path),
    plugins: &[Plugin],
    notices: &mut Vec<String>,
) -> Result<BTreeMap<String, ServerEntry>, Failure> {
    let mut all = BTreeMap::new();
    let mut add = |scope, servers: McpServers, root: Option<&PathBuf>| {
        let entry = |config| ServerEntry { plugin_root: root.cloned(), ..ServerEntry::new(scope, config) };
        all.extend(servers.into_iter().map(|(name, config)| (name, entry(config))));
    };
    if options.strict_mcp_config != Some(true) {
        if discovery.user {
            add(McpScope::User, read_file(&user_file(home))?, None);
        }
        for file in discovery.folders.iter().filter(|_| discovery.project).map(|folder| project_file(folder)) {
            if discovery.trusted {
                let mut servers = read_file(&file)?;
                servers.retain(|name, _| !layers.iter().any(|layer| layer.disabled_servers.contains(name)));
                add(McpScope::Project, servers, None);
            } else if file.exists() {
                notices.push(untrusted_notice(&file.display().to_string(), "MCP servers"));
            }
        }
        for plugin in plugins.iter().filter(|plugin| plugin.has_servers) {
            add(McpScope::Plugin, plugin.servers()?, Some(&plugin.root));
        }
    }
    if options.chrome == Some(true) {
        add(McpScope::Flag, [("chrome-devtools".into(), chrome())].into(), None);
    }
    for given in options.mcp_config.iter().flatten() {
        let (name, text) = json_or_file("--mcp-config", given)?;
        add(McpScope::Flag, deserialize::<ServerFile>(&text, &name)?.0, None);
    }
    add(McpScope::Dynamic, options.mcp_servers.clone().unwrap_or_default(), None);
    Ok(all)
}

fn chrome() -> McpServerConfig {
    McpServerConfig {
        command: Some("npx".into()),
        args: Some(vec!["-y".into(), "chrome-devtools-mcp@latest".into()]),
        // In the workspace, the repository's .npmrc would say what npx fetches.
        cwd: Some("/".into()),
        ..McpServerConfig::default()
    }
}
