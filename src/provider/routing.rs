//! Which endpoint and key serve a model. A key goes only to its own provider's endpoint.

use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};

use super::{
    anthropic::Messages,
    catalog,
    http::Api,
    openai_chat::ChatCompletions,
    openai_responses::Responses,
    reasoning::{self, Plan},
    vendors::{self, ANTHROPIC, LOCAL, OPENROUTER, VENDORS, Vendor},
};
use crate::{
    config::{Environment, ModelConfig, ModelFacts, Reasoning},
    protocol::{ApiKind, ErrorCode, Failure},
};

const STORED_KEY: &str = "auth login";
const TASK_BUDGET_BETA: &str = "task-budgets-2026-03-13";
/// Providers count the requested output against rate limits and the context, so the default is not the maximum.
const DEFAULT_OUTPUT_TOKENS: u64 = 64_000;
const UNKNOWN_MODEL_OUTPUT_TOKENS: u64 = 32_000;

/// A model at its provider.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub vendor: &'static Vendor,
    pub api: ApiKind,
    /// As the provider knows it.
    pub model: &'a str,
    pub(super) config: &'a ModelConfig,
    env: &'a Environment,
    /// The session's URL, API, key variable and headers are meant for this provider.
    is_home: bool,
}

#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub source: &'a str,
    pub(super) value: &'a str,
}

impl Key<'_> {
    fn is_stored(&self) -> bool {
        self.source == STORED_KEY
    }
}

/// Refuses a provider, URL or header that can never work.
pub fn check(config: &ModelConfig, env: &Environment) -> Result<(), Failure> {
    let named = config.provider.as_deref().map(vendors::named).transpose()?;
    if let Some(vendor) = named.filter(|vendor| vendor.default_model.is_empty() && config.model.is_none()) {
        return Err(Failure::invalid_option(format!("{} has no default model; name one with --model", vendor.name)));
    }
    let model = model_id(config, None, env);
    let route = Route::to(&model, config, env);
    // Taken for a provider, the name in a tag such as `deepseek:7b` would send a private conversation away.
    if let Some(name) = named.filter(|named| named.is_self_hosted && !route.is_home).map(|named| named.name) {
        let message =
            format!("the provider is {name}, but {model} names another; change --provider, or write {name}:{model}");
        return Err(Failure::invalid_option(message));
    }
    if let Some(fallback) = config.fallback_model.as_deref().filter(|_| config.replay.is_none()) {
        let fallback = model_id(config, Some(fallback), env);
        let fallback = Route::to(&fallback, config, env);
        if fallback.vendor.name != route.vendor.name {
            fallback.required_key()?;
        }
    }
    if !config.files.is_empty() && (!route.vendor.has_files_api || config.replay.is_some()) {
        return Err(Failure::invalid_option("--file needs the Files API of anthropic or openai"));
    }
    route.custom_headers()?;
    config.base_url.as_deref().map_or(Ok(()), |url| endpoint(url, "").map(drop))
}

/// Takes an untrusted repository's choice of model, if the user made none. False if it would change the provider.
pub fn adopt_suggested_model(config: &mut ModelConfig, env: &Environment) -> bool {
    let Some(model) = config.suggested_model.take().filter(|_| config.model.is_none()) else { return true };
    let changed = ModelConfig { model: Some(model), ..config.clone() };
    let [before, after] =
        [&*config, &changed].map(|config| Route::to(&model_id(config, None, env), config, env).vendor.name);
    if before == after {
        *config = changed;
    }
    before == after
}

/// The id for `chosen`, which may be an alias, or absent.
pub fn model_id(config: &ModelConfig, chosen: Option<&str>, env: &Environment) -> String {
    let is_set = |name: &&str| !name.is_empty() && *name != "default";
    match chosen.filter(is_set).or(config.model.as_deref().filter(is_set)) {
        Some(name) => expand_alias(config, name).into(),
        None if config.replay.is_some() => "replay".into(),
        None => home(config, env).or_else(|| first_with_key(env)).unwrap_or(&ANTHROPIC).default_model.into(),
    }
}

/// The id for `wanted`, unless that would take a conversation away from the provider of `current`. Shared agent files
/// name models such as `haiku` whatever their user runs. With `may_move`, `PROVIDER:MODEL` is taken at its word.
pub fn model_beside(
    current: &str,
    wanted: &str,
    may_move: bool,
    config: &ModelConfig,
    env: &Environment,
) -> Option<String> {
    let id = model_id(config, Some(wanted), env);
    let [here, there] = [current, &id].map(|model| Route::to(model, config, env));
    let maker = |route: &Route| implied(route.model).map(|vendor| vendor.name);
    let is_served = maker(&there).is_none_or(|name| name == here.vendor.name || Some(name) == maker(&here));
    (here.vendor.name == there.vendor.name && is_served || may_move && qualified(&id).is_some()).then(|| id.clone())
}

/// Whether a default, and not a choice made for this run, would send a conversation to a hosted provider.
pub fn is_hosted_by_default(config: &ModelConfig, env: &Environment) -> bool {
    !config.is_chosen
        && config.replay.is_none()
        && !Route::to(&model_id(config, None, env), config, env).vendor.is_self_hosted
}

/// The provider that `--base-url` or `--api` is for, if one is given.
pub fn url_owner(config: &ModelConfig, env: &Environment) -> Option<&'static str> {
    home(config, env).filter(|_| config.provider.is_none()).map(|vendor| vendor.name)
}

/// The provider that the session is set up for. It stays the same, so that `set_model` cannot send a URL another's key.
fn home(config: &ModelConfig, env: &Environment) -> Option<&'static Vendor> {
    let first_model = config.model.as_deref().map(|name| expand_alias(config, name));
    let qualifier = first_model.and_then(|model| Some(qualified(model)?.0));
    match (&config.provider, &config.base_url, first_model) {
        (Some(name), _, _) => vendors::find(name),
        (None, Some(_), Some(model)) => {
            qualifier.or(implied(model).filter(|vendor| !vendor.has_open_models)).or(Some(&LOCAL))
        }
        // A stored key was not set for this run, so it is no sign of whose URL this is.
        (None, Some(_), None) => {
            first_with_key(env).filter(|vendor| vendor.key(env).is_some_and(|key| !key.is_stored())).or(Some(&LOCAL))
        }
        (None, None, model) => config.api.map(|_| qualifier.unwrap_or_else(|| likeliest(model.unwrap_or(""), env))),
    }
}

/// The user's alias may stand for one of ours.
fn expand_alias<'a>(config: &'a ModelConfig, name: &'a str) -> &'a str {
    // Claude Code's mark for the long context window, which is no part of an id.
    let name = name.trim_end_matches("[1m]");
    let name =
        config.user.aliases.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map_or(name, |(_, id)| id);
    catalog::ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map_or(name, |(_, id)| id)
}

/// Splits `provider:model`.
fn qualified(model: &str) -> Option<(&'static Vendor, &str)> {
    let (name, model) = model.split_once(':')?;
    Some((vendors::find(name)?, model))
}

fn implied(model: &str) -> Option<&'static Vendor> {
    let makes = |vendor: &&Vendor| vendor.model_prefixes.iter().any(|prefix| model.starts_with(prefix));
    model.contains('/').then_some(&OPENROUTER).or_else(|| VENDORS.into_iter().find(makes))
}

fn likeliest(model: &str, env: &Environment) -> &'static Vendor {
    let implied = implied(model);
    let certain = implied.filter(|vendor| !vendor.has_open_models || vendor.key(env).is_some());
    // One maker does not serve another's model, unless its URL has been changed.
    let could_serve =
        |vendor: &&Vendor| implied.is_none() || vendor.is_self_hosted || env.get(vendor.url_variable).is_some();
    certain.or_else(|| with_keys(env).find(could_serve)).or(implied).unwrap_or(&ANTHROPIC)
}

fn first_with_key(env: &Environment) -> Option<&'static Vendor> {
    with_keys(env).find(|vendor| !vendor.default_model.is_empty())
}

/// Those with a variable come before those with a stored key.
fn with_keys(env: &Environment) -> impl Iterator<Item = &'static Vendor> {
    let with = move |is_stored: bool| {
        let has = move |vendor: &&Vendor| vendor.key(env).is_some_and(|key| key.is_stored() == is_stored);
        VENDORS.into_iter().filter(has)
    };
    with(false).chain(with(true))
}

impl<'a> Route<'a> {
    pub fn to(model: &'a str, config: &'a ModelConfig, env: &'a Environment) -> Self {
        let home = home(config, env);
        let (vendor, model) =
            qualified(model).unwrap_or_else(|| (home.unwrap_or_else(|| likeliest(model, env)), model));
        let model = expand_alias(config, model);
        let is_home = home.is_some_and(|home| home.name == vendor.name);
        Self { vendor, api: config.api.filter(|_| is_home).unwrap_or(vendor.api), model, config, env, is_home }
    }

    pub fn key(&self) -> Option<Key<'a>> {
        match self.key_variable() {
            _ if self.config.replay.is_some() => None,
            Some(source) => Some(Key { source, value: self.env.get(source)? }),
            None => self.vendor.key(self.env),
        }
    }

    /// The model's limits and prices, as far as they are known.
    pub fn facts(&self) -> ModelFacts {
        // An open model's price and limits are those of whoever serves it.
        let is_listed_here = implied(self.model)
            .map_or(!self.vendor.is_self_hosted, |maker| !maker.has_open_models || maker.name == self.vendor.name);
        let listed = is_listed_here.then(|| catalog::find(self.model)).flatten().unwrap_or_default();
        self.config.user.models.get(self.model).cloned().unwrap_or_default().or(listed)
    }

    pub fn self_hosted_name(&self) -> Option<String> {
        self.vendor.is_self_hosted.then(|| format!("{}:{}", self.vendor.name, self.model))
    }

    pub fn takes_pdf(&self) -> bool {
        self.vendor.takes_pdf
    }

    /// Warnings about what this model cannot do of `wish`.
    pub fn unmet(&self, wish: Reasoning, output_limit: Option<u64>) -> Vec<String> {
        let unmet = self.reasoning_plan(wish, output_limit).unmet.into_iter().filter(|_| self.config.replay.is_none());
        let ModelConfig { betas, thinking_display, task_budget, .. } = self.config;
        let flags = [
            ("--betas", !betas.is_empty()),
            ("--thinking-display", thinking_display.is_some()),
            ("--task-budget", task_budget.is_some()),
        ];
        let unused = flags.into_iter().filter(|(_, is_set)| *is_set && self.api != ApiKind::Messages);
        let unused =
            unused.map(|(flag, _)| format!("{flag} has no effect on {}, as it is for the Messages API", self.model));
        unmet.map(|what| format!("{} {what}", self.model)).chain(unused).collect()
    }

    pub(super) fn reasoning_plan(&self, wish: Reasoning, output_limit: Option<u64>) -> Plan {
        let rows = match self.api {
            ApiKind::Messages => reasoning::MESSAGES,
            ApiKind::Responses => reasoning::RESPONSES,
            ApiKind::Chat => self.vendor.chat.controls,
        };
        reasoning::plan(rows, self.model, wish, self.output_limit(output_limit))
    }

    /// Only the Messages API needs one.
    pub fn output_limit(&self, asked: Option<u64>) -> Option<u64> {
        let default = || match self.facts() {
            ModelFacts { max_output_tokens: Some(most), .. } => most.min(DEFAULT_OUTPUT_TOKENS),
            ModelFacts { context_window: Some(1_000_000..), .. } => DEFAULT_OUTPUT_TOKENS,
            _ => UNKNOWN_MODEL_OUTPUT_TOKENS,
        };
        asked.or_else(|| (self.api == ApiKind::Messages).then(default))
    }

    pub(super) fn wire(&self) -> &'static dyn Api {
        match self.api {
            ApiKind::Messages => &Messages,
            ApiKind::Responses => &Responses,
            ApiKind::Chat => &ChatCompletions,
        }
    }

    pub fn url(&self, path: &str) -> Result<Url, Failure> {
        let given = self.config.base_url.as_deref().filter(|_| self.is_home);
        endpoint(given.or_else(|| self.env.get(self.vendor.url_variable)).unwrap_or(self.vendor.url), path)
    }

    pub fn required_key(&self) -> Result<Option<Key<'a>>, Failure> {
        let key = self.key();
        if key.is_some() || !self.vendor.needs_key && self.key_variable().is_none() {
            return Ok(key);
        }
        let (model, name) = (self.model, self.vendor.name);
        let message = match self.key_variable() {
            Some(variable) => format!("no API key for {model}: set {variable}, which the profile names"),
            None => format!(
                "no API key for {model}: set {}, or run `helmline auth login --provider {name}`. Other ways to run: \
                 another provider's key (ANTHROPIC_API_KEY, OPENAI_API_KEY; `helmline auth status` lists all), \
                 --provider local --base-url URL for an OpenAI-compatible server, or --replay FILE",
                self.vendor.key_variables[0]
            ),
        };
        Err(Failure::new(ErrorCode::AuthenticationFailed, message))
    }

    /// They replace ours of the same name.
    pub(super) fn custom_headers(&self) -> Result<HeaderMap, Failure> {
        let (vendor, env) = (self.vendor, self.env);
        let single = vendor.header_variables.iter().filter_map(|(name, variable)| Some((*name, env.get(variable)?)));
        let lines = vendor.custom_headers_variable.and_then(|variable| env.get(variable)).unwrap_or("").lines();
        let listed = lines.filter(|line| !line.trim().is_empty()).map(|line| line.split_once(':').unwrap_or(("", "")));
        let of_profile = self.config.headers.iter().filter(|_| self.is_home);
        let mut headers = HeaderMap::new();
        // A profile with a key of its own is another account, or another host.
        let inherited = single.chain(listed).filter(|_| self.key_variable().is_none());
        for (name, value) in inherited.chain(of_profile.map(|(name, value)| (&**name, &**value))) {
            let header = HeaderName::try_from(name.trim()).ok().zip(HeaderValue::try_from(value.trim()).ok());
            let invalid =
                || Failure::invalid_option(format!("the custom header {name:?} is not a valid `Name: value`"));
            let (name, value) = header.ok_or_else(invalid)?;
            headers.insert(name, value);
        }
        let betas =
            self.config.betas.iter().map(String::as_str).chain(self.config.task_budget.map(|_| TASK_BUDGET_BETA));
        for beta in betas.filter(|_| self.api == ApiKind::Messages) {
            let invalid = |_| Failure::invalid_option(format!("--betas takes names, not {beta:?}"));
            headers.append("anthropic-beta", beta.try_into().map_err(invalid)?);
        }
        Ok(headers)
    }

    fn key_variable(&self) -> Option<&'a str> {
        self.config.key_variable.as_deref().filter(|_| self.is_home)
    }
}

/// `base` with `path` added. A `/v1` that both have is written once.
fn endpoint(base: &str, path: &str) -> Result<Url, Failure> {
    let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| Failure::invalid_option("the base URL must be a whole http:// or https:// URL"))?;
    let prefix = url.path().trim_end_matches('/');
    let prefix = prefix.strip_suffix("/v1").filter(|_| path.starts_with("/v1/")).unwrap_or(prefix);
    url.set_path(&format!("{prefix}{path}"));
    Ok(url)
}

impl Vendor {
    pub fn key<'a>(&self, env: &'a Environment) -> Option<Key<'a>> {
        let in_variable = self.key_variables.iter().find_map(|source| Some(Key { source, value: env.get(source)? }));
        in_variable.or_else(|| Some(Key { source: STORED_KEY, value: env.stored_key(self.name)? }))
    }
}
