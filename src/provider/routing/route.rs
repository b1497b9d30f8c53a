//! The endpoint, key and limits of a model at its provider. A key goes only to its own provider's endpoint.

use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};

use super::{expand_alias, home, implied, likeliest, qualified};
use crate::{
    config::{Environment, ModelConfig, ModelFacts, Reasoning},
    protocol::{ApiKind, ErrorCode, Failure},
    provider::{
        anthropic::Messages,
        catalog,
        http::Api,
        openai_chat::ChatCompletions,
        openai_responses::Responses,
        reasoning::{self, Plan},
        vendors::Vendor,
    },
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
    pub(in crate::provider) config: &'a ModelConfig,
    env: &'a Environment,
    /// The session's URL, API, key variable and headers are meant for this provider.
    pub(super) is_home: bool,
}

#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub source: &'a str,
    pub(in crate::provider) value: &'a str,
}

impl Key<'_> {
    pub(super) fn is_stored(&self) -> bool {
        self.source == STORED_KEY
    }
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

    pub(in crate::provider) fn reasoning_plan(&self, wish: Reasoning, output_limit: Option<u64>) -> Plan {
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

    pub(in crate::provider) fn wire(&self) -> &'static dyn Api {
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
    pub(in crate::provider) fn custom_headers(&self) -> Result<HeaderMap, Failure> {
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
pub(super) fn endpoint(base: &str, path: &str) -> Result<Url, Failure> {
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
