//! What every request starts with: the model, the system prompt and the tools. A change there begins an epoch.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3Default;

use super::turn::Turn;
use crate::{
    config::Environment,
    history::{MediaRemoval, size::tokens_of},
    provider::routing::Route,
    store::{Entry, EpochStart},
};

impl Turn<'_> {
    /// They end the system prompt, and come and go with their servers' tools.
    pub(super) fn update_server_instructions(&mut self) {
        let (agent, conversation) = (self.agent, &mut *self.conversation);
        let all = agent.servers().flat_map(|servers| servers.instructions());
        let mut told: String = all.flat_map(|told| ["\n\n".into(), told]).collect();
        if !told.is_empty() {
            agent.env().hide_secrets(&mut told);
        }
        let Some(prompt) = &mut conversation.system_prompt else { return };
        let start = prompt.len() - conversation.server_instruction_bytes;
        if prompt[start..] != told {
            prompt.replace_range(start.., &told);
            conversation.server_instruction_bytes = told.len();
            conversation.prefix_tokens = tokens_of(prompt.len()) + agent.tool_tokens();
        }
    }

    /// Hashing their schemas would be a tenth of a step's work.
    fn tools_fingerprint(&mut self) -> u64 {
        let (offered, (known, fingerprint)) = (self.agent.offered_tools(), &mut self.conversation.hashed_tools);
        if offered.len() != known.len()
            || !offered.iter().zip(&*known).all(|(tool, known)| std::ptr::eq(tool.spec(), known.spec()))
        {
            let mut hasher = Xxh3Default::new();
            offered.iter().for_each(|tool| tool.spec().hash(&mut hasher));
            (*known, *fingerprint) = (offered, hasher.finish());
        }
        *fingerprint
    }

    pub(super) fn new_epoch(&mut self) -> Option<Entry> {
        self.update_server_instructions();
        let mut hasher = Xxh3Default::new();
        self.tools_fingerprint().hash(&mut hasher);
        let (agent, env) = (self.agent, self.agent.env());
        let route = self.route(&env);
        (route.vendor.name, route.api, self.job.model(), self.job.reasoning).hash(&mut hasher);
        self.conversation.system_prompt.hash(&mut hasher);
        let prefix = format!("{:016x}", hasher.finish());
        (self.conversation.prefix.as_ref() != Some(&prefix)).then(|| {
            let unmet = route.unmet(self.job.reasoning, agent.config.limits.max_output_tokens);
            unmet.into_iter().for_each(|warning| agent.outbox.warn(warning));
            self.epoch_start(prefix, None)
        })
    }

    pub(super) fn epoch_start(&self, prefix: String, removed: Option<MediaRemoval>) -> Entry {
        let self_hosted_model = self.route(&self.agent.env()).self_hosted_name();
        Entry::Epoch(EpochStart { prefix, removed, self_hosted_model })
    }

    pub(super) fn route<'a>(&'a self, env: &'a Environment) -> Route<'a> {
        Route::to(self.job.model(), &self.agent.config.model, env)
    }
}
