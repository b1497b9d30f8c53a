//! What an `initialize` request sets.

use std::path::Path;

use serde_json::Value;

use crate::{
    protocol::{ErrorCode, Failure, HookCallbacks, HookEvent, Initialize, Options},
    session::Parts,
};

/// Fields of the base protocol that this version cannot honour, and must not silently ignore.
const UNSUPPORTED: [&str; 3] = ["agents", "mcpServers", "plugins"];

#[derive(Default, PartialEq)]
pub(super) struct Setup {
    pub options: Options,
    hooks: HookCallbacks,
    hosted_servers: Vec<String>,
}

impl Setup {
    pub fn read(request: Initialize) -> Result<Self, Failure> {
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
        let as_text = |given: Value| given.as_str().map_or_else(|| given.to_string(), Into::into);
        let options = Options {
            workdir: request.cwd.map(Into::into).or(options.workdir),
            model: request.model.or(options.model),
            system_prompt: request.system_prompt.map(|parts| parts.join("\n\n")).or(options.system_prompt),
            append_system_prompt: request.append_system_prompt.or(options.append_system_prompt),
            settings: request.settings.map(as_text).or(options.settings),
            name: request.title.or(options.name),
            json_schema: request.json_schema.or(options.json_schema),
            ..options
        };
        Ok(Self {
            options,
            hooks: request.hooks.unwrap_or_default(),
            hosted_servers: request.sdk_mcp_servers.unwrap_or_default(),
        })
    }

    /// Adds what only a host on this protocol can give a session.
    pub fn add_to(&self, parts: &mut Parts) -> Result<(), Failure> {
        parts.hosted_servers.extend(self.hosted_servers.iter().cloned());
        parts.hosted_servers.sort();
        parts.hosted_servers.dedup();
        if self.hooks.contains_key(&HookEvent::Other) {
            parts.notices.push("some hooks are for events that this version never fires; check their names".into());
        }
        parts.hooks.add_callbacks(&self.hooks)
    }
}
