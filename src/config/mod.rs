//! Options, settings files and the environment, resolved once into plain values.

mod claude_variables;
pub mod credentials;
mod discovery;
mod environment;
mod extensions;
mod files;
mod hooks;
mod layers;
mod lists;
pub mod mcp;
mod model;
mod model_facts;
mod permissions;
pub mod pipeline;
mod plugins;
mod profiles;
mod settings;
mod start;
pub mod trust;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub use discovery::Discovery;
pub use environment::Environment;
pub use extensions::Extensions;
pub use files::read_json;
pub use hooks::{CommandHook, HookFolders};
pub use layers::{inline_files, overlay};
pub use lists::split_list;
pub use model::{ModelConfig, Reasoning, Thinking};
pub use model_facts::{ModelFacts, Prices};
pub use permissions::{PermissionConfig, RuleText};
pub use plugins::Plugin;
pub use profiles::UserConfig;
pub use settings::{no_effect_notice, settings_path, untrusted_notice};
pub use start::{Resume, Start, checked_name, names_a_session, without_session_choice};
use uuid::Uuid;

use crate::protocol::{Failure, Options};

#[derive(Debug, Clone)]
pub struct Config {
    /// The real path of the workspace.
    pub cwd: PathBuf,
    /// Where journals and the user's own instructions are.
    pub home: PathBuf,
    /// The session's own temporary folder. It is made on first use.
    pub scratch: PathBuf,
    pub discovery: Discovery,
    pub start: Start,
    /// A credential, which is here only until the store is chosen.
    pub session_store: Option<String>,
    pub model: ModelConfig,
    pub limits: Limits,
    pub system_prompt: Option<String>,
    pub append_system_prompt: Option<String>,
    /// `None` means all.
    pub tools: Option<Vec<String>>,
    pub permissions: PermissionConfig,
    pub extensions: Extensions,
    pub pipeline: Option<Arc<pipeline::PipelineConfig>>,
    pub include_partial_messages: bool,
    pub session_mirror: bool,
    pub json_schema: Option<serde_json::Value>,
    pub replay_user_messages: bool,
    /// `None` sends no state frames. `Some(true)` marks them as for an SDK alone.
    pub state_frames_hidden: Option<bool>,
    /// As the session opened. The host may change the session's own copy later.
    pub env: Environment,
    pub ignored_options: Vec<String>,
    /// What the user should know about how the settings were read.
    pub notices: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Limits {
    pub max_turns: u32,
    pub max_budget_usd: Option<f64>,
    pub timeout: Option<Duration>,
    pub idle_timeout: Duration,
    pub max_retries: u32,
    pub max_output_tokens: Option<u64>,
    pub context_window: Option<u64>,
    pub max_parallel_tools: usize,
}

impl Config {
    pub fn resolve(mut options: Options, env: &Environment) -> Result<Self, Failure> {
        inline_files(&mut options)?;
        // Ignored, `disallowedTools` would silently lose a restriction.
        if let Some(name) = options.unknown.keys().find(|name| name.contains(|c: char| c.is_uppercase() || c == '-')) {
            return Err(Failure::invalid_option(format!("options are spelt in snake_case, unlike {name:?}")));
        }
        let home = home_folder(env)?;
        let cwd = real_folder(options.workdir.as_deref().unwrap_or(Path::new(".")), "the workspace")?;
        let discovery = Discovery::resolve(&options, env, &cwd)?;
        let mut layers = settings::load(&discovery, &cwd, &home, &options)?;
        // An untrusted file cannot override the user's own choices, even harmless ones.
        layers.sort_by_key(|layer| !layer.untrusted);
        let with_settings =
            |options| layers.iter().try_rfold(options, |stronger, layer| overlay(&layer.options, &stronger));
        let (mut user, mut merged) = (UserConfig::load(&home)?, with_settings(options.clone())?);
        let profile = user.profile(&Options { profile: merged.profile.clone(), ..options.clone() })?;
        if profile.options() != Options::default() {
            merged = with_settings(overlay(&profile.options(), &options)?)?;
        }
        let is_chosen =
            [&options.model, &options.provider, &options.base_url, &options.profile].iter().any(|name| name.is_some());
        let mut options = match layers.last().filter(|_| options.managed_settings.is_some()) {
            Some(managed) => overlay(&merged, &managed.options)?,
            None => merged,
        };
        inline_files(&mut options)?;
        let mut notices: Vec<String> = layers.iter().flat_map(|layer| layer.notices.clone()).collect();
        let extensions = Extensions::resolve(&mut options, &layers, &discovery, &home, &mut notices)?;
        let temporary = Path::new(env.get("TMPDIR").unwrap_or("/tmp")).join(scratch_name());
        let permissions = PermissionConfig::resolve(&options, &layers, &cwd, env)?;
        let mut env = env
            .passing(options.pass_env.take().unwrap_or_default())
            .with_stored_keys(credentials::load(&home)?)
            .with_secrets(
                user.key_variables().map(|(_, variable)| variable.clone()).collect(),
                user.secret_header_values(),
            );
        env.update(options.env.take().into_iter().flatten().map(|(name, value)| (name, Some(value))))?;
        claude_variables::apply(&env, &mut options, &mut user)?;
        let tools = options.tools.as_deref().map(split_list);
        Ok(Self {
            cwd,
            home,
            scratch: temporary,
            discovery,
            notices,
            start: Start::resolve(&options)?,
            limits: Limits::resolve(&options, &env)?,
            pipeline: pipeline::PipelineConfig::resolve(&options)?.map(Arc::new),
            permissions,
            extensions,
            session_mirror: options.session_mirror.unwrap_or(false),
            tools: tools.filter(|names| !names.iter().any(|name| name == "default")),
            model: ModelConfig {
                suggested_model: layers.into_iter().rev().find_map(|layer| layer.suggested_model),
                is_chosen,
                ..ModelConfig::resolve(&options, profile, user, &env)?
            },
            session_store: options.session_store.filter(|url| !url.trim().is_empty()),
            system_prompt: options.system_prompt,
            append_system_prompt: options.append_system_prompt,
            include_partial_messages: options.include_partial_messages.unwrap_or(false),
            json_schema: options.json_schema,
            replay_user_messages: options.replay_user_messages.unwrap_or(false),
            state_frames_hidden: state_frames_hidden(options.include_session_state, &env),
            env,
            ignored_options: options.unknown.into_iter().map(|(name, _)| name).collect(),
        })
    }

    pub fn add_to_system_prompt(&mut self, text: &str) {
        self.append_system_prompt.get_or_insert_default().extend(["\n\n", text]);
    }

    /// The same terms for another session, with no file read again.
    pub fn for_session(&self, start: Start) -> Self {
        Self { start, scratch: self.scratch.with_file_name(scratch_name()), ..self.clone() }
    }
}

fn scratch_name() -> String {
    format!("helmline-{}", Uuid::new_v4().simple())
}

impl Limits {
    fn resolve(options: &Options, env: &Environment) -> Result<Self, Failure> {
        const YEAR: f64 = 365.0 * 86_400.0;
        let seconds = |flag: &str, value: Option<f64>| match value {
            Some(value) if value > 0.0 => Ok(Some(Duration::from_secs_f64(value.min(YEAR)))),
            Some(value) => Err(Failure::invalid_option(format!("--{flag} must be above 0 seconds, not {value}"))),
            None => Ok(None),
        };
        if let Some(budget) = options.max_budget_usd.filter(|budget| budget.is_nan() || *budget <= 0.0) {
            return Err(Failure::invalid_option(format!("--max-budget-usd must be above 0, not {budget}")));
        }
        let inherited_retries = || env.get("CLAUDE_CODE_MAX_RETRIES")?.parse().ok();
        Ok(Self {
            max_turns: options.max_turns.map_or(200, Into::into),
            max_budget_usd: options.max_budget_usd,
            timeout: seconds("timeout", options.timeout)?,
            idle_timeout: seconds("idle-timeout", options.idle_timeout)?.unwrap_or(Duration::from_secs(300)),
            max_retries: options.max_retries.or_else(inherited_retries).unwrap_or(8),
            max_output_tokens: options.max_output_tokens.map(Into::into),
            context_window: options.context_window.map(Into::into),
            max_parallel_tools: options.max_parallel_tools.map_or(4, Into::into),
        })
    }
}

fn state_frames_hidden(option: Option<bool>, env: &Environment) -> Option<bool> {
    let shown = option.unwrap_or_else(|| env.is_on("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"));
    (shown || env.is_on("CLAUDE_CODE_SDK_READS_SESSION_STATE")).then_some(!shown)
}

pub fn real_folder(path: &Path, role: &str) -> Result<PathBuf, Failure> {
    match path.canonicalize() {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(Failure::invalid_option(format!("{role}, {}, is not a folder", path.display()))),
        Err(error) => Err(Failure::invalid_option(format!("cannot open {role}, {}: {error}", path.display()))),
    }
}

pub fn home_folder(env: &Environment) -> Result<PathBuf, Failure> {
    let named = env.get("HELMLINE_HOME").or_else(|| env.get("CLAUDE_CONFIG_DIR")).map(PathBuf::from);
    // A Claude SDK keeps its rules and history in its own folder, and reads them back from there.
    let own_name = if env.launched_by_claude_sdk() { ".claude" } else { ".helmline" };
    let home = named.or_else(|| Some(env.user_home()?.join(own_name)));
    home.and_then(|home| std::path::absolute(home).ok())
        .ok_or_else(|| Failure::invalid_option("there is no home folder for journals: set HELMLINE_HOME or HOME"))
}
