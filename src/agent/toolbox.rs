//! Which tools an agent has.

use std::sync::Arc;

use super::{Agent, pipeline::FailStep};
use crate::{
    config::Config,
    permission::canonical_tool_name,
    tool::{self, StructuredOutput, Tool},
};

/// A subagent starts no agents, and does not talk to the user.
const NOT_FOR_SUBAGENTS: [&str; 4] = ["Agent", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode"];
/// An agent that is given these ends its turn with them, whatever its role.
const FOR_ANSWERING: [&str; 2] = [StructuredOutput::NAME, FailStep::NAME];

/// They exist once a session has agents, skills or resources.
pub const MADE_LATER: [&str; 4] = ["Agent", "Skill", "ListMcpResourcesTool", "ReadMcpResourceTool"];

pub(super) fn is_for_subagents(name: &str) -> bool {
    let name = canonical_tool_name(name).filter(|name| !NOT_FOR_SUBAGENTS.contains(name));
    name.is_some_and(|name| MADE_LATER.contains(&name) || tool::built_in().iter().any(|tool| tool.name() == name))
}

/// Whether `--tools` lets a built-in tool exist.
pub fn is_chosen(config: &Config, tool: &str) -> bool {
    config.tools.as_ref().is_none_or(|names| names.iter().any(|name| canonical_tool_name(name) == Some(tool)))
}

impl Agent {
    pub(super) fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let mut tools = self.own_tools.clone();
        let derived =
            self.commons.library_tools.lock().clone().into_iter().chain(self.commons.servers.resource_tools());
        tools.extend(derived.filter(|tool| is_chosen(&self.config, tool.name())));
        let mut remote = self.commons.servers.tools();
        if let Some(lineage) = &self.lineage {
            tools.retain(|tool| !NOT_FOR_SUBAGENTS.contains(&tool.name()));
            let own = lineage.servers.tools();
            remote.retain(|shared| own.iter().all(|tool| tool.name() != shared.name()));
            remote.extend(own);
        }
        // The model must not answer its own approvals.
        let approver = self.config.permissions.prompt_tool.as_deref();
        tools.extend(
            remote.into_iter().filter(|tool| {
                Some(tool.name()) != approver && (approver.is_none() || tool.original_name() != approver)
            }),
        );
        tools.retain(|tool| self.role.has(tool.name()) || FOR_ANSWERING.contains(&tool.name()));
        tools
    }

    /// The tools that the model is told of.
    pub(super) fn offered_tools(&self) -> Vec<Arc<dyn Tool>> {
        let (mut tools, policy) = (self.tools(), self.policy());
        tools.retain(|tool| !policy.bans(tool.name()) && !tool.original_name().is_some_and(|name| policy.bans(name)));
        tools
    }
}
