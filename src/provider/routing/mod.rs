//! Choosing a model, and the provider that serves it.

mod route;

pub use route::{Key, Route};

use super::{
    catalog,
    vendors::{self, ANTHROPIC, LOCAL, OPENROUTER, VENDORS, Vendor},
};
use crate::{
    config::{Environment, ModelConfig},
    protocol::Failure,
};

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
    config.base_url.as_deref().map_or(Ok(()), |url| route::endpoint(url, "").map(drop))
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
