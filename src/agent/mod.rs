//! One turn: from a prompt, through model calls and tools, to its end.

mod approval;
mod assignment;
mod attempt;
mod caller;
mod commands;
mod compaction;
mod context;
mod conversation;
mod downloads;
mod ending;
mod epoch;
mod halt;
mod hooks;
mod instructions;
mod judge;
mod limits;
mod model_call;
mod news;
mod opening;
mod outbox;
mod pipeline;
mod prompt;
mod recovery;
mod role;
mod subagent;
mod tally;
mod tool_calls;
mod toolbox;
mod turn;

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize},
};

pub use assignment::{Assignment, Input, Intent};
pub use context::ContextSize;
pub use conversation::Conversation;
pub use halt::Halt;
pub use judge::INSTRUCTIONS as JUDGE_INSTRUCTIONS;
pub use outbox::Outbox;
use parking_lot::Mutex;
pub use pipeline::{check_plan, graph_of};
pub use role::{Role, model_for};
pub use tally::{Purse, Tally};
pub use toolbox::{MADE_LATER, is_chosen};
pub use turn::run_turn;

use crate::{
    config::{Config, Environment, ModelFacts},
    extension::{
        hooks::Hooks,
        library::{Library, SkillRules},
        mcp::Servers,
    },
    permission::Policy,
    protocol::{PermissionMode, SlashCommand},
    provider::{Provider, routing::Route},
    store::{Entry, Journal, MemoryJournal, Store},
    tool::{StructuredOutput, Tool, Workspace},
};

/// Text for the model that is not from the user.
fn note(text: &str) -> Entry {
    Entry::Note(crate::history::note::wrap(text))
}

/// What a session's agent shares with its subagents. A turn sees a change at its next step.
pub struct Commons {
    pub provider: Arc<dyn Provider>,
    pub store: Arc<dyn Store>,
    pub servers: Arc<Servers>,
    pub policy: Mutex<Arc<Policy>>,
    pub env: Arc<Mutex<Environment>>,
    pub library: Mutex<Arc<Library>>,
    pub library_tools: Mutex<Vec<Arc<dyn Tool>>>,
    pub purse: Arc<Mutex<Purse>>,
    pub host: Arc<Outbox>,
    /// No more prompts will come.
    pub is_closing: AtomicBool,
}

/// What a session, or a subagent's task, lends to each of its turns.
pub struct Agent {
    pub commons: Arc<Commons>,
    pub config: Config,
    pub role: Role,
    pub lineage: Option<subagent::Lineage>,
    /// Those of the library and of MCP servers come on top.
    pub own_tools: Vec<Arc<dyn Tool>>,
    /// Also among the tools.
    pub output: Option<Arc<StructuredOutput>>,
    pub hooks: Hooks,
    pub workspace: Arc<Workspace>,
    /// `/clear` replaces it.
    pub journal: Mutex<Arc<dyn Journal>>,
    pub context: Mutex<ContextSize>,
    /// No turn has run yet.
    pub is_fresh: AtomicBool,
    /// How many of those that `--file` names are in the workspace.
    pub files_fetched: AtomicUsize,
    pub outbox: Arc<Outbox>,
    /// Of the skills that the running turn has used.
    pub skill_rules: Mutex<SkillRules>,
    /// Warnings for the host, which go out after the next `init` frame.
    pub notices: Mutex<Vec<String>>,
}

impl Commons {
    pub fn set_library(&self, library: Library) {
        let library = Arc::new(library);
        *self.library_tools.lock() = library.tools();
        *self.library.lock() = library;
    }
}

impl Agent {
    /// The session's, as this agent's role, skills and own servers change it.
    pub fn policy(&self) -> Arc<Policy> {
        let (policy, skills, Role { ceiling, denials, .. }) =
            (self.commons.policy.lock().clone(), self.skill_rules.lock(), &self.role);
        let mut own_servers = self.lineage.iter().flat_map(|_| &self.config.extensions.servers).peekable();
        if ceiling.is_none() && denials.is_empty() && *skills == SkillRules::default() && own_servers.peek().is_none() {
            return policy;
        }
        let adjusted = policy.adjusted(*ceiling, &skills.allow, &[&denials[..], &skills.deny].concat());
        let adjusted = adjusted.and_then(|mut policy| {
            own_servers.try_for_each(|(name, entry)| policy.add_server_rules(name, &entry.config)).map(|()| policy)
        });
        Arc::new(
            adjusted.unwrap_or_else(|failure| unreachable!("these rules were read when they were added: {failure}")),
        )
    }

    /// The session's own, whatever this agent's role.
    pub fn mode(&self) -> PermissionMode {
        self.commons.policy.lock().mode()
    }

    pub fn journal(&self) -> Arc<dyn Journal> {
        self.journal.lock().clone()
    }

    /// For a subagent, its parent's.
    fn session_journal(&self) -> Arc<dyn Journal> {
        self.lineage.as_ref().and_then(|lineage| lineage.journal.upgrade()).unwrap_or_else(|| self.journal())
    }

    /// A read that was abandoned may still hold the agent, and must not hold the journal's lock with it.
    pub fn release_journal(&self) {
        *self.journal.lock() = Arc::new(MemoryJournal::new(None));
    }

    pub fn env(&self) -> Environment {
        self.commons.env.lock().clone()
    }

    pub fn library(&self) -> Arc<Library> {
        self.commons.library.lock().clone()
    }

    pub fn slash_commands(&self) -> Vec<SlashCommand> {
        let prompts = self.commons.servers.prompts().into_iter().filter(|_| self.config.extensions.has_slash_commands);
        self.library().commands().into_iter().chain(prompts.map(|prompt| prompt.command)).collect()
    }

    /// The variable that holds the key for `model`, or `none`.
    pub fn key_source(&self, model: &str) -> String {
        Route::to(model, &self.config.model, &self.env()).key().map_or("none", |key| key.source).into()
    }

    /// The session's, and a subagent's own.
    fn servers(&self) -> impl Iterator<Item = &Servers> + Send {
        [Some(&*self.commons.servers), self.lineage.as_ref().map(|lineage| &lineage.servers)].into_iter().flatten()
    }

    /// With `--context-window` in place of the model's own.
    fn facts(&self, model: &str) -> ModelFacts {
        let facts = Route::to(model, &self.config.model, &self.env()).facts();
        ModelFacts { context_window: self.config.limits.context_window.or(facts.context_window), ..facts }
    }
}
