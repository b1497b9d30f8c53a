//! Choosing the parts that a session is made of.

use std::sync::Arc;

use crate::{
    config::{Config, Environment, untrusted_notice},
    extension::hooks::Hooks,
    permission::{Policy, canonical_tool_name},
    process::{Keepers, Sandbox},
    protocol::{Failure, Options},
    provider::{HttpClients, HttpProvider, PipedReplay, Provider, Recorder, Recordings, Replay, routing},
    store::{FileStore, Store},
    tool::{self, StructuredOutput, Tool},
};

/// All that the sessions of a process have in common.
pub struct Shared {
    pub env: Environment,
    keepers: Arc<Keepers>,
    clients: Arc<HttpClients>,
    piped_replay: PipedReplay,
    recordings: Arc<Recordings>,
}

impl Shared {
    pub fn new(env: Environment) -> Self {
        Self {
            env,
            keepers: Arc::default(),
            clients: Arc::default(),
            piped_replay: PipedReplay::default(),
            recordings: Arc::default(),
        }
    }
}

/// A program that uses the library may replace any of these before it opens the session.
pub struct Parts {
    pub config: Config,
    pub policy: Policy,
    pub store: Arc<dyn Store>,
    pub provider: Arc<dyn Provider>,
    pub tools: Vec<Arc<dyn Tool>>,
    pub output: Option<Arc<StructuredOutput>>,
    pub hooks: Hooks,
    /// Names of MCP servers that run inside the host.
    pub hosted_servers: Vec<String>,
    pub keepers: Arc<Keepers>,
    pub notices: Vec<String>,
}

impl Parts {
    /// Checks the options. It starts nothing and writes nothing.
    pub fn assemble(options: Options, shared: &Shared) -> Result<Self, Failure> {
        let mut config = Config::resolve(options, &shared.env)?;
        let mut notices = std::mem::take(&mut config.notices);
        if !routing::adopt_suggested_model(&mut config.model, &config.env) {
            notices.push(untrusted_notice("the repository", "a model of another provider"));
        }
        if config.permissions.sandbox {
            Sandbox::probe()
                .map_err(|error| Failure::invalid_option(format!("--sandbox cannot be enforced here: {error}")))?;
        }
        routing::check(&config.model, &config.env)?;
        let mut provider: Arc<dyn Provider> = match &config.model.replay {
            Some(file) => Arc::new(Replay::load(file, &shared.piped_replay)?),
            None => Arc::new(HttpProvider { clients: shared.clients.clone(), config: config.model.clone() }),
        };
        if let Some(path) = config.model.record.clone() {
            provider = Arc::new(Recorder { provider, path, recordings: shared.recordings.clone() });
        }
        let policy = Policy::new(&config)?;
        let mut tools = chosen_tools(&config, &mut notices);
        let output = config.json_schema.as_ref().map(StructuredOutput::new).transpose()?.map(Arc::new);
        tools.extend(output.clone().map(|output| output as Arc<dyn Tool>));
        notices.extend(policy.unknown_tools().map(|name| format!("a rule names {name}, but there is no such tool")));
        let store = Arc::new(FileStore::new(&config.home));
        Ok(Self {
            config,
            policy,
            store,
            provider,
            tools,
            output,
            hooks: Hooks::default(),
            hosted_servers: Vec::new(),
            keepers: shared.keepers.clone(),
            notices,
        })
    }
}

fn chosen_tools(config: &Config, notices: &mut Vec<String>) -> Vec<Arc<dyn Tool>> {
    let mut tools = tool::built_in();
    if let Some(names) = &config.tools {
        let is = |name: &str, tool: &Arc<dyn Tool>| canonical_tool_name(name) == Some(tool.name());
        let missing = names.iter().filter(|name| !tools.iter().any(|tool| is(name, tool)));
        notices.extend(missing.map(|name| format!("--tools names {name}, but there is no such tool")));
        tools.retain(|tool| names.iter().any(|name| is(name, tool)));
    }
    tools
}
