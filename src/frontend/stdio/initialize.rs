//! What an `initialize` request sets.

use std::path::Path;

use serde_json::Value;

use crate::{
    config::no_effect_notice,
    protocol::{Failure, HookCallbacks, HookEvent, Initialize, LocalPlugin, McpServerConfig, Options},
    session::Parts,
};

/// Fields of the base protocol that would change what a session does, and so must not be silently ignored.
const UNSUPPORTED: [&str; 3] = ["planModeInstructions", "promptSuggestions", "toolAliases"];
/// A mark between the parts of a system prompt, which is no text for the model.
const CACHE_BOUNDARY: &str = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__";

#[derive(Default, PartialEq)]
pub(super) struct Setup {
    pub options: Options,
    hooks: HookCallbacks,
    ignored: Vec<String>,
}

impl Setup {
    pub fn read(request: Initialize) -> Result<Self, Failure> {
        let is_set = |name: &&str| request.other.get(*name).is_some_and(|value| !value.is_null() && *value != false);
        let ignored = UNSUPPORTED.into_iter().filter(is_set).map(Into::into).collect();
        if let Some(cwd) = request.cwd.as_ref().filter(|cwd| !Path::new(cwd).is_absolute()) {
            return Err(Failure::invalid_option(format!("cwd must be an absolute path, not {cwd:?}")));
        }
        let options = request.options.unwrap_or_default();
        let as_text = |given: Value| given.as_str().map_or_else(|| given.to_string(), Into::into);
        let mut hosted = request.sdk_mcp_server_configs.unwrap_or_default();
        let hosted = request.sdk_mcp_servers.into_iter().flatten().map(|name| {
            let config = McpServerConfig {
                kind: Some("sdk".into()),
                name: Some(name.clone()),
                ..hosted.remove(&name).unwrap_or_default()
            };
            (name, config)
        });
        let (without_servers, with_servers): (Vec<_>, _) =
            request.plugins.into_iter().flatten().partition(|plugin| plugin.skip_mcp_discovery == Some(true));
        let folders = |plugins: Vec<LocalPlugin>| plugins.into_iter().map(|plugin| plugin.path.into());
        let prompt = |parts: Vec<String>| {
            parts.into_iter().filter(|part| part != CACHE_BOUNDARY).collect::<Vec<_>>().join("\n\n")
        };
        let options = Options {
            mcp_servers: extended(options.mcp_servers, request.mcp_servers.into_iter().flatten().chain(hosted)),
            agents: extended(options.agents, request.agents.into_iter().flatten()),
            plugin_dir: extended(options.plugin_dir, folders(with_servers)),
            plugin_dir_no_mcp: extended(options.plugin_dir_no_mcp, folders(without_servers)),
            skills: request.skills.or(options.skills),
            forward_subagent_text: request.forward_subagent_text.or(options.forward_subagent_text),
            workdir: request.cwd.map(Into::into).or(options.workdir),
            model: request.model.or(options.model),
            system_prompt: request.system_prompt.map(prompt).or(options.system_prompt),
            append_system_prompt: request.append_system_prompt.or(options.append_system_prompt),
            settings: request.settings.map(as_text).or(options.settings),
            name: request.title.or(options.name),
            json_schema: request.json_schema.or(options.json_schema),
            ..options
        };
        Ok(Self { options, hooks: request.hooks.unwrap_or_default(), ignored })
    }

    /// Adds what only a host on this protocol can give a session.
    pub fn add_to(&self, parts: &mut Parts) -> Result<(), Failure> {
        parts.notices.extend(no_effect_notice("initialize", &self.ignored));
        if self.hooks.contains_key(&HookEvent::Other) {
            parts.notices.push("some hooks are for events that this version never fires; check their names".into());
        }
        parts.hooks.add_callbacks(&self.hooks)
    }
}

/// It stays unset if there is nothing to add.
fn extended<C: Default + Extend<T>, T>(mut list: Option<C>, more: impl Iterator<Item = T>) -> Option<C> {
    more.for_each(|item| list.get_or_insert_default().extend([item]));
    list
}
