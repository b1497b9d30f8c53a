//! A turn, as the tools that it calls see it.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Agent, Assignment, commands, subagent};
use crate::{
    protocol::SystemEvent,
    tool::{Caller, Delegation, ToolError, ToolOutput},
};

pub(super) struct TurnCaller {
    pub agent: Arc<Agent>,
    pub job: Arc<Assignment>,
    pub user_requests: Vec<String>,
}

#[async_trait]
impl Caller for TurnCaller {
    async fn delegate(&self, kind: String, task: Delegation, call_id: String) -> Result<ToolOutput, ToolError> {
        subagent::delegate(self, kind, task, call_id).await
    }

    async fn use_skill(&self, name: &str, arguments: &str) -> Result<String, ToolError> {
        let library = self.agent.library();
        let skill = library.skills.get(name).ok_or("That skill is gone.")?;
        commands::use_skill(&self.agent, &self.job, skill, arguments).await.map_err(|failure| failure.message.into())
    }

    fn set_planning(&self, is_on: bool) {
        let changed = Arc::make_mut(&mut self.agent.commons.policy.lock()).set_planning(is_on);
        changed.into_iter().for_each(|mode| self.agent.outbox.system(SystemEvent::mode_changed(mode)));
    }
}
