//! Making an agent of a definition, for `--agent` and for subagents alike.

use serde_json::Value;

use crate::{
    config::{CommandHook, Config, mcp::ServerEntry, no_effect_notice, split_list},
    extension::library::{AgentKind, Library},
    permission::{Policy, canonical_tool_name},
    protocol::{Failure, McpScope, McpServers, PermissionMode},
    provider::routing,
    support::text::matches_wildcards,
};

/// How an agent is narrower than its session.
#[derive(Debug, Default)]
pub struct Role {
    /// `None` means all.
    tools: Option<Vec<String>>,
    pub(super) denials: Vec<String>,
    pub ceiling: Option<PermissionMode>,
}

impl Role {
    /// Also puts the definition's prompt, skills, limits, hooks and servers into `config`.
    pub fn assume(name: &str, library: &Library, policy: &Policy, config: &mut Config) -> Result<Self, Failure> {
        let unknown = |what: &str, name: &str| Failure::invalid_option(format!("there is no {what} named {name:?}"));
        let (name, AgentKind { definition, .. }) =
            Library::find(&library.agents, name).ok_or_else(|| unknown("agent", name))?;
        let invalid = |error: &dyn std::fmt::Display| Failure::invalid_option(format!("the agent {name}: {error}"));
        let given = config.system_prompt.take().filter(|prompt| !prompt.is_empty());
        config.system_prompt = given.or(Some(definition.prompt.clone()).filter(|prompt| !prompt.is_empty()));
        for wanted in definition.skills.iter().flatten() {
            let (_, skill) =
                Library::find(&library.skills, wanted).ok_or_else(|| invalid(&unknown("skill", wanted)))?;
            config.add_to_system_prompt(&skill.load().map_err(|error| invalid(&error))?);
        }
        config.limits.max_turns =
            definition.max_turns.map_or(config.limits.max_turns, |most| most.get().min(config.limits.max_turns));
        config.model.reasoning.effort = definition.effort.or(config.model.reasoning.effort);
        let mut ignored = Vec::new();
        if let Some(table) = &definition.hooks {
            config.extensions.hooks.extend(CommandHook::all_in(table, &mut ignored).map_err(|error| invalid(&error))?);
        }
        config.notices.extend(no_effect_notice(&format!("the agent {name}"), &ignored));
        // One that is only named is the session's, which the agent has in any case.
        for servers in definition.mcp_servers.iter().flatten().filter(|server| Value::is_object(server)) {
            let servers: McpServers = serde_json::from_value(servers.clone()).map_err(|error| invalid(&error))?;
            let entries = servers.into_iter().map(|(name, server)| (name, ServerEntry::new(McpScope::Flag, server)));
            config.extensions.servers.extend(entries);
        }
        let denials = split_list(definition.disallowed_tools.as_deref().unwrap_or_default());
        policy.adjusted(None, &[], &denials).map_err(|failure| invalid(&failure))?;
        Ok(Self { tools: definition.tools.as_deref().map(split_list), denials, ceiling: definition.permission_mode })
    }

    pub(super) fn has(&self, tool: &str) -> bool {
        let names = |listed: &String| {
            let listed = listed.split('(').next().unwrap_or_default();
            let listed = canonical_tool_name(listed).unwrap_or(listed);
            matches_wildcards(listed, tool) || listed.starts_with("mcp__") && tool.starts_with(&format!("{listed}__"))
        };
        self.tools.as_ref().is_none_or(|tools| tools.iter().any(names))
    }
}

/// The model for an agent that asks for `wanted`. The error is a notice that it keeps `current`.
pub fn model_for(wanted: Option<&str>, is_trusted: bool, current: &str, config: &Config) -> Result<String, String> {
    let Some(wanted) = wanted.filter(|name| !matches!(*name, "" | "inherit")) else { return Ok(current.into()) };
    routing::model_beside(current, wanted, is_trusted, &config.model, &config.env)
        .ok_or_else(|| format!("an agent asks for {wanted}, a model of another provider, and gets {current}"))
}
