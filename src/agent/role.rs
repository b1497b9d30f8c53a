//! Making an agent of a definition, for `--agent` and for subagents alike.

use serde_json::Value;

use super::Agent;
use crate::{
    config::{CommandHook, Config, mcp::ServerEntry, no_effect_notice, split_list},
    extension::library::Library,
    permission::{Access, Policy, canonical_tool_name},
    protocol::{AgentDefinition, Failure, McpScope, McpServers, PermissionMode},
    provider::routing,
    support::text::matches_wildcards,
};

/// How an agent is narrower than its session.
#[derive(Debug, Default)]
pub struct Role {
    /// Its own and its parent's, where they have one. A tool must be on each.
    tool_lists: Vec<Vec<String>>,
    pub(super) denials: Vec<String>,
    pub ceiling: Option<PermissionMode>,
}

impl Role {
    /// Also puts the definition's prompt, skills, limits, hooks and servers into `config`.
    pub fn assume(
        (name, definition): (&str, &AgentDefinition),
        library: &Library,
        policy: &Policy,
        config: &mut Config,
    ) -> Result<Self, Failure> {
        let invalid = |error: &dyn std::fmt::Display| Failure::invalid_option(format!("the agent {name}: {error}"));
        let given = config.system_prompt.take().filter(|prompt| !prompt.is_empty());
        config.system_prompt = given.or(Some(definition.prompt.clone()).filter(|prompt| !prompt.is_empty()));
        let mut denials = split_list(definition.disallowed_tools.as_deref().unwrap_or_default());
        for wanted in definition.skills.iter().flatten() {
            match Library::find(&library.skills, wanted) {
                Some((_, skill)) => {
                    config.add_to_system_prompt(&skill.load().map_err(|error| invalid(&error))?);
                    denials.extend(skill.rules.deny.iter().cloned());
                }
                None => config.notices.push(format!("the agent {name} names the skill {wanted}, but there is none")),
            }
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
            for (name, server) in servers {
                policy.clone().add_server_rules(&name, &server).map_err(|failure| invalid(&failure))?;
                config.extensions.servers.insert(name, ServerEntry::new(McpScope::Flag, server));
            }
        }
        policy.adjusted(None, &[], &denials).map_err(|failure| invalid(&failure))?;
        let tools = Self::with_tools(definition.tools.as_deref(), policy).map_err(|failure| invalid(&failure))?;
        Ok(Self { denials, ceiling: definition.permission_mode, ..tools })
    }

    /// An entry with parentheses, such as `Bash(git diff *)`, gives the tool for those calls alone.
    pub(super) fn with_tools(tools: Option<&[String]>, policy: &Policy) -> Result<Self, Failure> {
        let Some(tools) = tools else { return Ok(Self::default()) };
        let one_kind_each = |entry: String| match entry.strip_suffix(')').and_then(|entry| entry.split_once('(')) {
            Some(("Agent" | "Task", kinds)) => kinds.split(',').map(|kind| format!("Agent({})", kind.trim())).collect(),
            _ => vec![entry],
        };
        let list: Vec<String> = split_list(tools).into_iter().flat_map(one_kind_each).collect();
        let rules: Vec<String> = list.iter().filter(|entry| entry.contains('(')).cloned().collect();
        policy.adjusted(None, &rules, &[])?;
        Ok(Self { tool_lists: vec![list], ..Self::default() })
    }

    pub(super) fn stay_within(&mut self, parent: &Agent) {
        self.tool_lists.extend(parent.role.tool_lists.iter().cloned());
        self.denials.extend(parent.role.denials.iter().chain(&parent.skill_rules.lock().deny).cloned());
    }

    pub(super) fn has(&self, tool: &str) -> bool {
        self.tool_lists.iter().all(|list| list.iter().any(|entry| names(entry, tool)))
    }

    /// The entries that limit `tool` to other calls than this one, if there are such.
    pub(super) fn limit_against(&self, policy: &Policy, tool: &str, access: &Access) -> Option<String> {
        self.tool_lists.iter().find_map(|list| {
            let rules: Vec<String> = list.iter().filter(|entry| names(entry, tool)).cloned().collect();
            let is_limited = !rules.is_empty() && rules.iter().all(|entry| entry.contains('('));
            (is_limited && !policy.is_within(&rules, tool, access)).then(|| rules.join(", "))
        })
    }
}

pub(super) fn names(entry: &str, tool: &str) -> bool {
    let listed = entry.split('(').next().unwrap_or_default();
    let listed = canonical_tool_name(listed).unwrap_or(listed);
    matches_wildcards(listed, tool) || listed.starts_with("mcp__") && tool.starts_with(&format!("{listed}__"))
}

/// The model for an agent that asks for `wanted`. The error is a notice that it keeps `current`.
pub fn model_for(wanted: Option<&str>, is_trusted: bool, current: &str, config: &Config) -> Result<String, String> {
    let Some(wanted) = wanted.filter(|name| !matches!(*name, "" | "inherit")) else { return Ok(current.into()) };
    routing::model_beside(current, wanted, is_trusted, &config.model, &config.env)
        .ok_or_else(|| format!("an agent asks for {wanted}, a model of another provider, and gets {current}"))
}
