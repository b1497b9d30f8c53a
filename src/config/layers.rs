//! Combining options from several sources.

use serde_json::Value;

use crate::{
    protocol::{Failure, Options},
    support::text,
};

const MAX_PROMPT_FILE_BYTES: usize = 4 << 20;

/// `stronger` wins wherever it is set, except that deny rules add up, so that no layer loses another's.
pub fn overlay(weaker: &Options, stronger: &Options) -> Result<Options, Failure> {
    let invalid = |error: serde_json::Error| Failure::invalid_option(format!("invalid options: {error}"));
    let mut fields = serde_json::to_value(weaker).map_err(invalid)?;
    if let (Value::Object(fields), Value::Object(set)) = (&mut fields, serde_json::to_value(stronger).map_err(invalid)?)
    {
        fields.extend(set);
    }
    let mut merged: Options = serde_json::from_value(fields).map_err(invalid)?;
    merged.disallowed_tools =
        Some([weaker, stronger].into_iter().flat_map(|layer| layer.disallowed_tools.clone()).flatten().collect());
    Ok(merged)
}

/// Reads the files that options name. The file may be a pipe, which can be read only once.
pub fn inline_files(options: &mut Options) -> Result<(), Failure> {
    if let Some(path) = options.system_prompt_file.take() {
        let prompt = text::read_file(&path, MAX_PROMPT_FILE_BYTES).map_err(|error| {
            Failure::invalid_option(format!("cannot read --system-prompt-file {}: {error}", path.display()))
        })?;
        options.system_prompt = Some(prompt);
    }
    Ok(())
}
