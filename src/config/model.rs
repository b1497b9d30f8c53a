//! Which model a session uses, where, and how it thinks.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use super::{
    Environment,
    profiles::{Profile, UserConfig},
};
use crate::protocol::{ApiKind, Effort, Failure, Options, ThinkingDisplay};

#[derive(Debug, Clone)]
pub struct ModelConfig {
    pub model: Option<String>,
    /// What an untrusted repository asks for.
    pub suggested_model: Option<String>,
    /// The options name a model or an endpoint themselves, whatever files say.
    pub is_chosen: bool,
    pub fallback_model: Option<String>,
    pub provider: Option<String>,
    pub base_url: Option<String>,
    pub api: Option<ApiKind>,
    pub key_variable: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub reasoning: Reasoning,
    /// These three are for the Messages API alone.
    pub betas: Vec<String>,
    pub thinking_display: Option<ThinkingDisplay>,
    pub task_budget: Option<u64>,
    /// Ids in the provider's Files API, each with its path in the workspace.
    pub files: Vec<(String, PathBuf)>,
    pub replay: Option<PathBuf>,
    pub record: Option<PathBuf>,
    pub user: Arc<UserConfig>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reasoning {
    pub thinking: Thinking,
    pub effort: Option<Effort>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Thinking {
    /// On, if the model is known to have it.
    Default,
    On,
    Budget(u64),
    Off,
    /// For our own questions: off where that is known to be safe to ask for.
    Least,
}

impl Thinking {
    pub fn within(tokens: u64) -> Self {
        if tokens == 0 { Self::Off } else { Self::Budget(tokens) }
    }
}

impl ModelConfig {
    pub(super) fn resolve(
        options: &Options,
        profile: Profile,
        user: UserConfig,
        env: &Environment,
    ) -> Result<Self, Failure> {
        let budget = options.max_thinking_tokens.or_else(|| env.get("MAX_THINKING_TOKENS")?.parse().ok());
        let thinking = match (options.thinking_enabled, budget) {
            (Some(false), _) => Thinking::Off,
            (Some(true), Some(0) | None) => Thinking::On,
            (None, None) => Thinking::Default,
            (_, Some(tokens)) => Thinking::within(tokens),
        };
        let filled = |name: &Option<String>| name.clone().filter(|name| !name.is_empty());
        Ok(Self {
            model: filled(&options.model),
            suggested_model: None,
            is_chosen: false,
            fallback_model: filled(&options.fallback_model),
            provider: options.provider.clone(),
            base_url: options.base_url.clone(),
            api: options.api,
            key_variable: profile.api_key_env,
            headers: profile.headers,
            reasoning: Reasoning { thinking, effort: options.effort },
            betas: options.betas.clone().unwrap_or_default(),
            thinking_display: options.thinking_display,
            task_budget: options.task_budget.map(Into::into),
            files: options.file.iter().flatten().map(|given| file_to_fetch(given)).collect::<Result<_, _>>()?,
            replay: options.replay.clone(),
            record: options.record.clone(),
            user: Arc::new(user),
        })
    }
}

fn file_to_fetch(given: &str) -> Result<(String, PathBuf), Failure> {
    let is_id =
        |id: &str| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let stays_inside = |path: &Path| {
        path.file_name().is_some()
            && path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    };
    let parts = given.split_once(':').filter(|(id, path)| is_id(id) && stays_inside(path.as_ref()));
    parts.map(|(id, path)| (id.into(), path.into())).ok_or_else(|| {
        Failure::invalid_option(format!(
            "--file takes ID:PATH, with a relative path inside the workspace, not {given:?}"
        ))
    })
}
