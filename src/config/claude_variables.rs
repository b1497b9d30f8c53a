//! The variables with which a program on a Claude SDK chooses its model. Other hosts may have them set for another tool.

use super::{Environment, profiles::UserConfig};
use crate::protocol::{Failure, Options};

const CLOUDS: [&str; 3] = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];
const ALIASES: [&str; 3] = ["sonnet", "opus", "haiku"];

/// They fill in what the options leave open.
pub(super) fn apply(env: &Environment, options: &mut Options, user: &mut UserConfig) -> Result<(), Failure> {
    if !env.launched_by_claude_sdk() {
        return Ok(());
    }
    // Passed over, it would send the conversation to a provider that the program has chosen to avoid.
    if let Some(name) = CLOUDS.into_iter().find(|name| env.is_on(name) && options.provider.is_none()) {
        return Err(Failure::invalid_option(format!("{name} is not supported; unset it, or name a --provider")));
    }
    options.model = options.model.take().or(env.get("ANTHROPIC_MODEL").map(Into::into));
    options.max_output_tokens =
        options.max_output_tokens.or_else(|| env.get("CLAUDE_CODE_MAX_OUTPUT_TOKENS")?.parse().ok());
    for alias in ALIASES {
        if let Some(id) = env.get(&format!("ANTHROPIC_DEFAULT_{}_MODEL", alias.to_uppercase())) {
            user.aliases.entry(alias.into()).or_insert(id.into());
        }
    }
    Ok(())
}
