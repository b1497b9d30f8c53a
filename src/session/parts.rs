//! Choosing the parts that a session is made of.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::supervisor::OPENING_LIMIT;
use crate::{
    agent::{MADE_LATER, Role, check_plan, is_chosen, model_for},
    config::{Config, Environment, untrusted_notice},
    extension::{hooks::Hooks, library::Library},
    permission::{Policy, canonical_tool_name},
    process::{Keepers, Sandbox},
    protocol::{Failure, Options},
    provider::{HttpClients, HttpProvider, PipedReplay, Provider, Recorder, Recordings, Replay, routing},
    store::{Databases, FileStore, Store},
    support::task::blocking,
    tool::{self, Buffers, StructuredOutput, Tool},
};

/// Each is a thread, and a host may open a thousand sessions at once.
const MAX_ASSEMBLERS: usize = 4;

/// All that the sessions of a process have in common.
pub struct Shared {
    pub env: Environment,
    keepers: Arc<Keepers>,
    clients: Arc<HttpClients>,
    piped_replay: PipedReplay,
    recordings: Arc<Recordings>,
    databases: Databases,
    assemblers: Semaphore,
}

impl Shared {
    pub fn new(env: Environment) -> Self {
        Self {
            env,
            keepers: Arc::default(),
            clients: Arc::default(),
            piped_replay: PipedReplay::default(),
            recordings: Arc::default(),
            databases: Databases::default(),
            assemblers: Semaphore::new(MAX_ASSEMBLERS),
        }
    }

    /// Assembling reads settings and walks folders, which other sessions' control frames must not wait for.
    pub fn beside<Assemble: FnOnce(&Self) -> Result<Parts, Failure> + Send + 'static>(
        self: &Arc<Self>,
        assemble: Assemble,
    ) -> impl Future<Output = Result<Parts, Failure>> + use<Assemble> {
        let shared = self.clone();
        async move {
            let (_turn, own) = (shared.assemblers.acquire().await, shared.clone());
            let late = |_| Failure::invalid_option("the files that the options name could not be read within 60 s");
            tokio::time::timeout(OPENING_LIMIT, blocking(move || assemble(&own))).await.map_err(late)?
        }
    }

    /// The store that `config` names. Its URL becomes a secret of the session.
    pub fn store(&self, config: &mut Config) -> Result<Arc<dyn Store>, Failure> {
        match config.session_store.take() {
            Some(url) => self.databases.store(&url, &mut config.env),
            None => Ok(Arc::new(FileStore::new(&config.home))),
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
    pub library: Library,
    pub role: Role,
    pub clients: Arc<HttpClients>,
    /// The user's editor, if the front end has one.
    pub buffers: Option<Arc<dyn Buffers>>,
    pub keepers: Arc<Keepers>,
    pub notices: Vec<String>,
}

impl Parts {
    /// Checks the options. It starts nothing and writes nothing.
    pub fn assemble(options: Options, shared: &Shared) -> Result<Self, Failure> {
        Self::from_config(Config::resolve(options, &shared.env)?, shared)
    }

    pub fn from_config(config: Config, shared: &Shared) -> Result<Self, Failure> {
        Self::with_library(config, shared, Library::discover)
    }

    /// Checks all but the agent, whose definition may still be to come, and so reads no skills.
    pub fn check(mut config: Config, shared: &Shared) -> Result<(), Failure> {
        config.extensions.agent = None;
        Self::with_library(config, shared, |_, _| Library::default()).map(drop)
    }

    fn with_library(
        mut config: Config,
        shared: &Shared,
        discover: fn(&Config, &Policy) -> Library,
    ) -> Result<Self, Failure> {
        let mut notices = std::mem::take(&mut config.notices);
        notices.extend(crate::telemetry::notice(&shared.env, &config.env));
        if !routing::adopt_suggested_model(&mut config.model, &config.env) {
            notices.push(untrusted_notice("the repository", "a model of another provider"));
        }
        if config.permissions.sandbox {
            Sandbox::probe()
                .map_err(|error| Failure::invalid_option(format!("--sandbox cannot be enforced here: {error}")))?;
        }
        let mut policy = Policy::new(&config)?;
        if let Some(plan) = config.pipeline.as_ref().and_then(|pipeline| pipeline.plan.as_ref()) {
            check_plan(plan, &policy)
                .map_err(|why| Failure::invalid_option(format!("the pipeline cannot run: {why}")))?;
        }
        let mut library = discover(&config, &policy);
        let role = take_role(&library, &mut policy, &mut config)?;
        config.extensions.servers.iter().try_for_each(|(name, entry)| policy.add_server_rules(name, &entry.config))?;
        add_output_style(&library, &mut config);
        notices.extend([&mut library.notices, &mut config.notices].into_iter().flat_map(std::mem::take));
        let mut hooks = Hooks::default();
        hooks.add_commands(&config.extensions.hooks)?;
        routing::check(&config.model, &config.env)?;
        let mut provider: Arc<dyn Provider> = match &config.model.replay {
            Some(file) => Arc::new(Replay::load(file, &shared.piped_replay)?),
            None => Arc::new(HttpProvider { clients: shared.clients.clone(), config: config.model.clone() }),
        };
        if let Some(path) = config.model.record.clone() {
            provider = Arc::new(Recorder { provider, path, recordings: shared.recordings.clone() });
        }
        let mut tools = chosen_tools(&config, &mut notices);
        let output = config.json_schema.as_ref().map(StructuredOutput::new).transpose();
        let output = output.map_err(|why| Failure::invalid_option(format!("--json-schema {why}")))?.map(Arc::new);
        tools.extend(output.clone().map(|output| output as Arc<dyn Tool>));
        notices.extend(policy.unknown_tools().map(|name| format!("a rule names {name}, but there is no such tool")));
        let store = shared.store(&mut config)?;
        Ok(Self {
            config,
            policy,
            store,
            provider,
            tools,
            output,
            hooks,
            library,
            role,
            clients: shared.clients.clone(),
            buffers: None,
            keepers: shared.keepers.clone(),
            notices,
        })
    }
}

/// `--agent`. Options that are given win over the definition's.
fn take_role(library: &Library, policy: &mut Policy, config: &mut Config) -> Result<Role, Failure> {
    let Some(name) = config.extensions.agent.clone() else { return Ok(Role::default()) };
    let unknown = || Failure::invalid_option(format!("there is no agent named {name:?}"));
    let (name, kind) = Library::find(&library.agents, &name).ok_or_else(unknown)?;
    let mut role = Role::assume((name, &kind.definition), library, policy, config)?;
    // Here it is only the first mode, which the host may change.
    *policy = policy.adjusted(role.ceiling.take(), &[], &[])?;
    if !config.model.is_chosen {
        let current = routing::model_id(&config.model, None, &config.env);
        match model_for(kind.definition.model.as_deref(), kind.is_trusted, &current, config) {
            Ok(model) => config.model.model = Some(model),
            Err(notice) => config.notices.push(notice),
        }
    }
    Ok(role)
}

fn add_output_style(library: &Library, config: &mut Config) {
    let name = config.extensions.output_style();
    match Library::find(&library.output_styles, name) {
        Some((_, style)) => config.add_to_system_prompt(style),
        None if name == "default" => {}
        None => config.notices.push(format!("the output style {name} has no file, and so no effect")),
    }
}

fn chosen_tools(config: &Config, notices: &mut Vec<String>) -> Vec<Arc<dyn Tool>> {
    let mut tools = tool::built_in();
    // A server's caller can say only yes or no, and cannot change the mode.
    if config.permissions.can_ask() && !config.permissions.confined {
        tools.extend(tool::for_dialogue());
    }
    let exists = |name: &str| MADE_LATER.contains(&name) || tools.iter().any(|tool| tool.name() == name);
    let missing = config.tools.iter().flatten().filter(|name| !canonical_tool_name(name).is_some_and(exists));
    notices.extend(missing.map(|name| format!("--tools names {name}, but there is no such tool")));
    tools.retain(|tool| is_chosen(config, tool.name()));
    // With no way out, the way in would be a trap.
    let has_exit = tools.iter().any(|tool| tool.name() == "ExitPlanMode");
    tools.retain(|tool| has_exit || tool.name() != "EnterPlanMode");
    tools
}
