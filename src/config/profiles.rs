//! `config.toml`: provider profiles, aliases, and additions to the model catalog.

use std::{collections::BTreeMap, num::NonZero, path::Path};

use serde::Deserialize;

use super::{ModelFacts, files::read_if_present};
use crate::protocol::{ApiKind, Effort, Failure, Options};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserConfig {
    default_profile: Option<String>,
    profiles: BTreeMap<String, Profile>,
    pub aliases: BTreeMap<String, String>,
    pub models: BTreeMap<String, ModelFacts>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Profile {
    provider: Option<String>,
    base_url: Option<String>,
    api: Option<ApiKind>,
    pub api_key_env: Option<String>,
    pub headers: BTreeMap<String, String>,
    model: Option<String>,
    fallback_model: Option<String>,
    effort: Option<Effort>,
    thinking_enabled: Option<bool>,
    max_thinking_tokens: Option<u64>,
    max_output_tokens: Option<NonZero<u64>>,
    context_window: Option<NonZero<u64>>,
}

impl UserConfig {
    pub fn load(home: &Path) -> Result<Self, Failure> {
        let path = home.join("config.toml");
        let invalid = |error: &dyn std::fmt::Display| Failure::invalid_option(format!("{}: {error}", path.display()));
        let Some(text) = read_if_present(&path).map_err(|error| invalid(&error))? else { return Ok(Self::default()) };
        // The parser's own display quotes the line, which may hold a secret.
        let config: Self = toml::from_str(&text).map_err(|error| {
            let line = text.bytes().take(error.span().unwrap_or_default().start).filter(|byte| *byte == b'\n').count();
            invalid(&format!("line {}: {}", line + 1, error.message()))
        })?;
        if let Some((id, _)) = config.models.iter().find(|(_, model)| !model.prices.is_empty() && !model.is_priced()) {
            return Err(invalid(&format!("no price of {id} can be negative, and the first can have no condition")));
        }
        Ok(config)
    }

    /// The profile that the options ask for, or else the default one, unless they name another endpoint.
    pub(super) fn profile(&self, options: &Options) -> Result<Profile, Failure> {
        let asked = options.profile.as_ref();
        let takes_default = options.bare != Some(true) && options.base_url.is_none();
        let Some(name) = asked.or(self.default_profile.as_ref().filter(|_| takes_default)) else {
            return Ok(Profile::default());
        };
        let Some(mut profile) = self.profiles.get(name).cloned() else {
            let known: Vec<&String> = self.profiles.keys().collect();
            return Err(Failure::invalid_option(format!("config.toml has no profile {name:?}; it has {known:?}")));
        };
        if profile.provider.is_none() && profile.base_url.is_some() {
            profile.provider = Some("local".into());
        }
        let Some(provider) = profile.provider.clone() else {
            let is_complete = profile.api_key_env.is_none() && profile.headers.is_empty();
            let message = || format!("the profile {name:?} must name the provider that its key or headers are for");
            return is_complete.then_some(profile).ok_or_else(|| Failure::invalid_option(message()));
        };
        match options.provider.as_ref().filter(|other| !other.eq_ignore_ascii_case(&provider)) {
            None => Ok(Profile { provider: options.provider.clone().or(profile.provider), ..profile }),
            Some(_) if asked.is_none() => Ok(Profile::default()),
            Some(other) => Err(Failure::invalid_option(format!("the profile {name:?} is for {provider}, not {other}"))),
        }
    }

    /// The profiles that keep a key in a variable, each with that variable.
    pub fn key_variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.profiles.iter().filter_map(|(name, profile)| Some((name, profile.api_key_env.as_ref()?)))
    }

    pub(super) fn secret_header_values(&self) -> Vec<String> {
        let is_secret = |name: &str| ["auth", "key", "token", "secret"].iter().any(|word| name.contains(word));
        let headers = self.profiles.values().flat_map(|profile| &profile.headers);
        headers.filter(|(name, _)| is_secret(&name.to_lowercase())).map(|(_, value)| value.clone()).collect()
    }
}

impl Profile {
    pub fn options(&self) -> Options {
        let Self { provider, base_url, api, model, fallback_model, effort, thinking_enabled, .. } = self.clone();
        Options {
            provider,
            base_url,
            api,
            model,
            fallback_model,
            effort,
            thinking_enabled,
            max_thinking_tokens: self.max_thinking_tokens,
            max_output_tokens: self.max_output_tokens,
            context_window: self.context_window,
            ..Options::default()
        }
    }
}
