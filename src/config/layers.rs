//! Combining options from several sources.

use serde_json::{Map, Value};

use super::files;
use crate::{
    protocol::{Failure, Options},
    support::text,
};

const MAX_PROMPT_FILE_BYTES: usize = 4 << 20;

/// `stronger` wins wherever it is set. Variables and agents merge by name, and deny rules, plugins and servers add up,
/// so that no layer loses another's.
pub fn overlay(weaker: &Options, stronger: &Options) -> Result<Options, Failure> {
    let mut fields = to_fields(weaker)?;
    if stronger.system_prompt.is_some() {
        fields.remove("system_prompt_file");
    }
    if weaker.provider.is_some() && stronger.provider.is_some() && weaker.provider != stronger.provider {
        fields.retain(|name, _| !matches!(name.as_str(), "base_url" | "api" | "model"));
    }
    fields.extend(to_fields(stronger)?);
    let both = [weaker, stronger];
    Ok(Options {
        disallowed_tools: Some(both.iter().flat_map(|layer| layer.disallowed_tools.clone()).flatten().collect()),
        env: Some(both.iter().flat_map(|layer| layer.env.clone()).flatten().collect()),
        agents: joined(&weaker.agents, &stronger.agents),
        plugin_dir: joined(&weaker.plugin_dir, &stronger.plugin_dir),
        plugin_dir_no_mcp: joined(&weaker.plugin_dir_no_mcp, &stronger.plugin_dir_no_mcp),
        mcp_config: joined(&weaker.mcp_config, &stronger.mcp_config),
        mcp_servers: joined(&weaker.mcp_servers, &stronger.mcp_servers),
        // What a launch has fixed, no session may replace.
        managed_settings: weaker.managed_settings.clone().or(stronger.managed_settings.clone()),
        ..from_fields(fields)?
    })
}

fn joined<C: Clone + IntoIterator + FromIterator<C::Item>>(first: &Option<C>, second: &Option<C>) -> Option<C> {
    first.as_ref().or(second.as_ref()).map(|_| first.iter().chain(second).cloned().flatten().collect())
}

/// Unsets the options that `is_unwanted` names, and returns the names of those that were set.
pub(super) fn remove(options: &mut Options, is_unwanted: impl Fn(&str) -> bool) -> Result<Vec<String>, Failure> {
    let (removed, kept): (Map<_, _>, _) = to_fields(options)?.into_iter().partition(|(name, _)| is_unwanted(name));
    *options = from_fields(kept)?;
    Ok(removed.into_iter().map(|(name, _)| name).collect())
}

/// Reads the files that options name. A file may be a pipe, which can be read only once.
pub fn inline_files(options: &mut Options) -> Result<(), Failure> {
    if let Some(path) = options.system_prompt_file.take() {
        let prompt = text::read_file(&path, MAX_PROMPT_FILE_BYTES).map_err(|error| {
            Failure::invalid_option(format!("cannot read --system-prompt-file {}: {error}", path.display()))
        })?;
        options.system_prompt = Some(prompt);
    }
    options.pipeline = options.pipeline.take().map(super::pipeline::inline).transpose()?;
    options.settings = options.settings.take().map(files::inline).transpose()?;
    options.managed_settings = options.managed_settings.take().map(files::inline).transpose()?;
    options.mcp_config.iter_mut().flatten().try_for_each(|given| {
        *given = files::inline(std::mem::take(given))?;
        Ok(())
    })
}

fn to_fields(options: &Options) -> Result<Map<String, Value>, Failure> {
    serde_json::to_value(options).and_then(serde_json::from_value).map_err(invalid)
}

fn from_fields(fields: Map<String, Value>) -> Result<Options, Failure> {
    serde_json::from_value(fields.into()).map_err(invalid)
}

fn invalid(error: serde_json::Error) -> Failure {
    Failure::invalid_option(format!("invalid options: {error}"))
}
