//! What the options and settings add to a session. Skills and agents on disk are found later, by `extension`.

use std::{collections::BTreeMap, path::Path};

use super::{CommandHook, Discovery, Plugin, mcp, settings::Layer};
use crate::protocol::{AgentDefinitions, Failure, Options};

#[derive(Debug, Clone, Default)]
pub struct Extensions {
    pub servers: BTreeMap<String, mcp::ServerEntry>,
    pub hooks: Vec<CommandHook>,
    pub plugins: Vec<Plugin>,
    pub agents: AgentDefinitions,
    /// The one that the session itself is.
    pub agent: Option<String>,
    /// Those that the model may use. `None` means all.
    pub skills: Option<Vec<String>>,
    output_style: Option<String>,
    pub has_slash_commands: bool,
    pub sends_hook_events: bool,
    pub forwards_subagent_text: bool,
}

impl Extensions {
    pub fn output_style(&self) -> &str {
        self.output_style.as_deref().unwrap_or("default")
    }

    pub(super) fn resolve(
        options: &mut Options,
        layers: &[Layer],
        discovery: &Discovery,
        home: &Path,
        notices: &mut Vec<String>,
    ) -> Result<Self, Failure> {
        let mut plugins: Vec<Plugin> = Vec::new();
        let with_servers = options.plugin_dir.iter().flatten().map(|folder| (folder, true));
        for (folder, has_servers) in
            with_servers.chain(options.plugin_dir_no_mcp.iter().flatten().map(|folder| (folder, false)))
        {
            let plugin = Plugin { has_servers, ..Plugin::open(folder)? };
            plugins.retain(|earlier| earlier.name != plugin.name);
            plugins.push(plugin);
        }
        let mut hooks: Vec<CommandHook> = layers.iter().flat_map(|layer| layer.hooks.clone()).collect();
        for plugin in &plugins {
            let mut ignored = Vec::new();
            hooks.extend(plugin.hooks(&mut ignored)?);
            notices.extend(super::no_effect_notice(&format!("the plugin {}", plugin.name), &ignored));
        }
        if layers.iter().rev().find_map(|layer| layer.disables_hooks) == Some(true) {
            hooks = layers
                .last()
                .filter(|_| options.managed_settings.is_some())
                .map_or(Vec::new(), |managed| managed.hooks.clone());
        }
        Ok(Self {
            servers: mcp::gather(options, layers, (discovery, home), &plugins, notices)?,
            hooks,
            plugins,
            agents: options.agents.take().unwrap_or_default(),
            agent: options.agent.take(),
            skills: options.skills.take(),
            output_style: options.output_style.take(),
            has_slash_commands: options.disable_slash_commands != Some(true),
            sends_hook_events: options.include_hook_events == Some(true),
            forwards_subagent_text: options.forward_subagent_text == Some(true),
        })
    }
}
