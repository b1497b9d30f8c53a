//! The options that an `initialize` request sets.

use std::path::Path;

use serde_json::Value;

use crate::protocol::{ErrorCode, Failure, Initialize, Options};

/// Fields of the base protocol that this version cannot honour. To ignore a guard hook would be unsafe.
const UNSUPPORTED: [&str; 6] = ["hooks", "agents", "jsonSchema", "mcpServers", "sdkMcpServers", "plugins"];

pub(super) fn options(request: Initialize) -> Result<Options, Failure> {
    let asks_for_something = |value: &Value| match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        other => !other.is_null(),
    };
    if let Some(name) = UNSUPPORTED.iter().find(|name| request.other.get(**name).is_some_and(asks_for_something)) {
        return Err(Failure::new(
            ErrorCode::UnsupportedRequest,
            format!("this version does not support initialize.{name}"),
        ));
    }
    if let Some(cwd) = request.cwd.as_ref().filter(|cwd| !Path::new(cwd).is_absolute()) {
        return Err(Failure::invalid_option(format!("cwd must be an absolute path, not {cwd:?}")));
    }
    let options = request.options.unwrap_or_default();
    Ok(Options {
        workdir: request.cwd.map(Into::into).or(options.workdir),
        model: request.model.or(options.model),
        system_prompt: request.system_prompt.map(|parts| parts.join("\n\n")).or(options.system_prompt),
        append_system_prompt: request.append_system_prompt.or(options.append_system_prompt),
        settings: request
            .settings
            .map(|given| given.as_str().map_or_else(|| given.to_string(), Into::into))
            .or(options.settings),
        name: request.title.or(options.name),
        ..options
    })
}
