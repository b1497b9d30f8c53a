//! The start of a turn: waiting for servers, announcing it, and reading the system prompt.

use std::sync::atomic::Ordering;

use super::{instructions, turn::Turn};
use crate::{
    extension::library::Skill,
    history::size::tokens_of,
    protocol::{BASE_PROTOCOL_RELEASE, HookDetails, HookEvent, PluginPath, SystemEvent, TurnInit},
    support::task::blocking,
};

impl Turn<'_> {
    /// A halt cuts the waits short. The turn sees it once its prompt is recorded.
    pub(super) async fn begin(&mut self, has_cleared: bool) {
        let (agent, halt) = (self.agent, &self.job.halt);
        for servers in agent.servers() {
            let _ = halt.unless_requested(servers.settled()).await;
        }
        self.announce();
        let (is_fresh, resume) = (
            agent.is_fresh.swap(false, Ordering::Relaxed),
            agent.config.start.resume.as_ref().filter(|_| agent.lineage.is_none()),
        );
        let opening = resume.map_or("startup", |resume| if resume.fork { "fork" } else { "resume" });
        if let Some(source) = has_cleared.then_some("clear").or(is_fresh.then_some(opening)) {
            let _ = agent
                .fire(HookEvent::SessionStart, halt, || HookDetails { source: Some(source), ..HookDetails::default() })
                .await;
        }
        if self.conversation.system_prompt.is_none() {
            let (config, policy, workspace) = (agent.config.clone(), agent.policy(), agent.workspace.clone());
            let reports_stale_files = is_fresh && resume.is_some_and(|resume| !resume.ignores_stale_files);
            let mut prompt = blocking(move || {
                if reports_stale_files {
                    workspace.report_stale_files();
                }
                instructions::system_prompt(&config, &policy)
            })
            .await;
            agent.env().hide_secrets(&mut prompt.text);
            prompt.warnings.into_iter().for_each(|warning| agent.outbox.warn(warning));
            self.conversation.prefix_tokens = tokens_of(prompt.text.len()) + agent.tool_tokens();
            self.conversation.system_prompt = Some(prompt.text);
        }
        self.update_server_instructions();
    }

    fn announce(&self) {
        let (agent, library, extensions) = (self.agent, self.agent.library(), &self.agent.config.extensions);
        // Hosts look for the Agent tool under its older name.
        let listed = |name: &str| if name == "Agent" { "Task" } else { name }.into();
        let plugin = |plugin: &crate::config::Plugin| PluginPath {
            name: plugin.name.clone(),
            path: plugin.root.display().to_string(),
        };
        let is_offered = |skill: &&Skill| skill.is_skill && (skill.is_for_model || extensions.skills.is_none());
        agent.outbox.system(SystemEvent::Init(Box::new(TurnInit {
            cwd: agent.config.cwd.to_string_lossy().into_owned(),
            model: self.job.model().into(),
            permission_mode: agent.mode(),
            api_key_source: agent.key_source(self.job.model()),
            claude_code_version: BASE_PROTOCOL_RELEASE,
            helmline_version: crate::VERSION,
            output_style: extensions.output_style().into(),
            tools: agent.offered_tools().iter().map(|tool| listed(tool.name())).collect(),
            slash_commands: agent.slash_commands().into_iter().map(|command| command.name).collect(),
            agents: library.agents.keys().cloned().collect(),
            skills: library.skills.values().filter(is_offered).map(|skill| skill.command.name.clone()).collect(),
            mcp_servers: agent.commons.servers.states(),
            plugins: extensions.plugins.iter().map(plugin).collect(),
        })));
        std::mem::take(&mut *agent.notices.lock()).into_iter().for_each(|notice| agent.outbox.warn(notice));
    }
}
