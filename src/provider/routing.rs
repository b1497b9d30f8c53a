//! Which endpoint and key serve a model. A key goes only to its own provider's endpoint.

use reqwest::Url;

use super::{anthropic::Messages, catalog, http::Api, openai_chat::ChatCompletions};
use crate::{
    config::{Environment, ModelConfig},
    protocol::{ErrorCode, Failure},
};

pub(super) struct Vendor {
    pub name: &'static str,
    pub api: &'static dyn Api,
    url: &'static str,
    url_variable: &'static str,
    /// In order of precedence.
    key_variables: &'static [&'static str],
    needs_key: bool,
    model_prefixes: &'static [&'static str],
    default_model: &'static str,
}

static ANTHROPIC: Vendor = Vendor {
    name: "anthropic",
    api: &Messages,
    url: "https://api.anthropic.com",
    url_variable: "ANTHROPIC_BASE_URL",
    key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    needs_key: true,
    model_prefixes: &["claude-"],
    default_model: "claude-sonnet-5-6",
};

static OPENAI: Vendor = Vendor {
    name: "openai",
    api: &ChatCompletions { output_limit_field: "max_completion_tokens" },
    url: "https://api.openai.com/v1",
    url_variable: "OPENAI_BASE_URL",
    key_variables: &["OPENAI_API_KEY"],
    needs_key: true,
    model_prefixes: &["gpt-3", "gpt-4", "gpt-5", "gpt-6", "gpt-7"],
    default_model: "gpt-6.1-terra",
};

static LOCAL: Vendor = Vendor {
    name: "local",
    api: &ChatCompletions { output_limit_field: "max_tokens" },
    url: "http://127.0.0.1:8080/v1",
    url_variable: "LOCAL_BASE_URL",
    key_variables: &["LOCAL_API_KEY"],
    needs_key: false,
    model_prefixes: &[],
    default_model: "local",
};

static VENDORS: [&Vendor; 3] = [&ANTHROPIC, &OPENAI, &LOCAL];

pub(super) struct Route<'a> {
    pub vendor: &'static Vendor,
    pub url: Url,
    pub key: Option<Key<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub variable: &'static str,
    pub value: &'a str,
}

/// Refuses a provider or URL that can never work.
pub fn check(config: &ModelConfig) -> Result<(), Failure> {
    if let Some(name) = config.provider.as_deref().filter(|name| named(name).is_none()) {
        let known = VENDORS.map(|vendor| vendor.name).join(", ");
        return Err(Failure::invalid_option(format!("unknown provider {name:?}; choose one of {known}")));
    }
    config.base_url.as_deref().map_or(Ok(()), |url| endpoint(url, "").map(drop))
}

/// Takes an untrusted repository's choice of model, if the user made none. False if it would change the provider.
pub fn adopt_suggested_model(config: &mut ModelConfig, env: &Environment) -> bool {
    let Some(model) = config.suggested_model.take().filter(|_| config.model.is_none()) else { return true };
    let changed = ModelConfig { model: Some(model), ..config.clone() };
    let [before, after] = [&*config, &changed].map(|config| Some(vendor(config, config.model.as_deref(), env)?.name));
    if before == after {
        *config = changed;
    }
    before == after
}

/// The id for `chosen`, which may be an alias, or absent.
pub fn model_id(config: &ModelConfig, chosen: Option<&str>, env: &Environment) -> String {
    let is_set = |name: &&str| !name.is_empty() && *name != "default";
    match chosen.filter(is_set).or(config.model.as_deref().filter(is_set)) {
        Some(name) => catalog::expand_alias(name).into(),
        None if config.replay.is_some() => "replay".into(),
        None => vendor(config, None, env).unwrap_or(&ANTHROPIC).default_model.into(),
    }
}

/// The provider that `--base-url` is for, if it is given.
pub fn url_owner(config: &ModelConfig, env: &Environment) -> Option<&'static str> {
    config.base_url.as_ref().and(vendor(config, None, env)).map(|vendor| vendor.name)
}

/// The variable whose key would be used.
pub fn key_source(config: &ModelConfig, model: &str, env: &Environment) -> Option<&'static str> {
    Some(vendor(config, Some(model), env).filter(|_| config.replay.is_none())?.key(env)?.variable)
}

pub(super) fn route<'a>(config: &ModelConfig, model: &str, env: &'a Environment) -> Result<Route<'a>, Failure> {
    let vendor = vendor(config, Some(model), env);
    let key = vendor.and_then(|vendor| vendor.key(env));
    let Some(vendor) = vendor.filter(|vendor| key.is_some() || !vendor.needs_key) else {
        let variable = vendor.unwrap_or(&ANTHROPIC).key_variables[0];
        let message = format!(
            "no API key for {model}: set {variable}. Other ways to run: another provider's key (ANTHROPIC_API_KEY, \
             OPENAI_API_KEY), --provider local --base-url URL for an OpenAI-compatible server, or --replay FILE"
        );
        return Err(Failure::new(ErrorCode::AuthenticationFailed, message));
    };
    let base = config.base_url.as_deref().or_else(|| env.get(vendor.url_variable)).unwrap_or(vendor.url);
    Ok(Route { vendor, url: endpoint(base, vendor.api.path())?, key })
}

fn vendor(config: &ModelConfig, model: Option<&str>, env: &Environment) -> Option<&'static Vendor> {
    let with_key = || VENDORS.into_iter().find(|vendor| vendor.key(env).is_some());
    match (&config.provider, &config.base_url, &config.model) {
        (Some(name), _, _) => named(name),
        // The URL stays with the provider that it was given for, so that `set_model` cannot send it another's key.
        (None, Some(_), Some(first_model)) => implied(first_model).or(Some(&LOCAL)),
        (None, Some(_), None) => with_key().or(Some(&LOCAL)),
        (None, None, _) => model.and_then(implied).or_else(with_key),
    }
}

fn named(name: &str) -> Option<&'static Vendor> {
    VENDORS.into_iter().find(|vendor| vendor.name.eq_ignore_ascii_case(name))
}

fn implied(model: &str) -> Option<&'static Vendor> {
    let id = catalog::expand_alias(model);
    VENDORS.into_iter().find(|vendor| vendor.model_prefixes.iter().any(|prefix| id.starts_with(prefix)))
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
    fn key<'a>(&self, env: &'a Environment) -> Option<Key<'a>> {
        self.key_variables.iter().find_map(|variable| Some(Key { variable, value: env.get(variable)? }))
    }
}
