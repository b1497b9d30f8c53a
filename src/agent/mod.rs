//! One turn: from a prompt, through model calls and tools, to its end.

mod approval;
mod assignment;
mod attempt;
mod compaction;
mod context;
mod conversation;
mod downloads;
mod ending;
mod halt;
mod hooks;
mod instructions;
mod judge;
mod limits;
mod model_call;
mod outbox;
mod prompt;
mod recovery;
mod tally;
mod tool_calls;
mod turn;

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize},
};

pub use assignment::{Assignment, Input, Intent};
pub use context::ContextSize;
pub use conversation::Conversation;
pub use halt::Halt;
pub use outbox::Outbox;
use parking_lot::Mutex;
pub use tally::Tally;
pub use turn::run_turn;

use crate::{
    config::{Config, Environment, ModelFacts},
    extension::{hooks::Hooks, mcp::Servers},
    permission::Policy,
    provider::{Provider, routing::Route},
    store::{Entry, Journal, Store},
    tool::{StructuredOutput, Tool, Workspace},
};

const NOTE_START: &str = "<system-note>";

/// Text for the model that is not from the user.
fn note(text: &str) -> Entry {
    Entry::Note(format!("{NOTE_START}{text}</system-note>"))
}

/// What a session lends to each of its turns.
pub struct Agent {
    pub config: Config,
    pub provider: Arc<dyn Provider>,
    /// Those of MCP servers come on top.
    pub own_tools: Vec<Arc<dyn Tool>>,
    /// Also among the tools.
    pub output: Option<Arc<StructuredOutput>>,
    pub servers: Servers,
    pub hooks: Hooks,
    pub workspace: Arc<Workspace>,
    pub store: Arc<dyn Store>,
    /// `/clear` replaces it.
    pub journal: Mutex<Arc<dyn Journal>>,
    pub context: Mutex<ContextSize>,
    /// No turn has run since the session opened.
    pub is_fresh: AtomicBool,
    /// How many of those that `--file` names are in the workspace.
    pub files_fetched: AtomicUsize,
    pub outbox: Arc<Outbox>,
    /// These two can change while a turn runs, which sees the change at its next step.
    pub policy: Mutex<Arc<Policy>>,
    pub env: Mutex<Environment>,
    /// Warnings for the host, which go out after the next `init` frame.
    pub notices: Mutex<Vec<String>>,
}

impl Agent {
    pub fn policy(&self) -> Arc<Policy> {
        self.policy.lock().clone()
    }

    pub fn journal(&self) -> Arc<dyn Journal> {
        self.journal.lock().clone()
    }

    pub fn env(&self) -> Environment {
        self.env.lock().clone()
    }

    fn facts(&self, model: &str) -> ModelFacts {
        Route::to(model, &self.config.model, &self.env()).facts()
    }

    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        [self.own_tools.clone(), self.servers.tools()].concat()
    }

    /// The tools that the model is told of.
    fn offered_tools(&self) -> Vec<Arc<dyn Tool>> {
        let (mut tools, policy) = (self.tools(), self.policy());
        tools.retain(|tool| !policy.bans(tool.name()) && !tool.original_name().is_some_and(|name| policy.bans(name)));
        tools
    }
}
