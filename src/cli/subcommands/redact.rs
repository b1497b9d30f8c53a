//! Showing configuration without the secrets that it may hold. What is not known to be harmless is left out.

use std::path::Path;

use regex_lite::Regex;
use reqwest::Url;

use crate::protocol::{Failure, McpServerConfig};

const HIDDEN: &str = "***";
/// Their first operand is a package or a script.
const LAUNCHERS: [&str; 8] = ["npx", "bunx", "uvx", "node", "python", "python3", "docker", "deno"];

/// Its URL, or its command line.
pub(super) fn target(server: &McpServerConfig) -> String {
    let Some(command) = &server.command else { return server.url.as_deref().map(url).unwrap_or_default() };
    let mut names_program = LAUNCHERS.contains(&command.rsplit('/').next().unwrap_or_default());
    let argument = |word: &String| {
        let is_flag = word.starts_with("--") || word.starts_with('-') && word.len() == 2;
        let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./@".contains(c));
        let is_program = names_program && !is_flag;
        names_program &= matches!(word.as_str(), "-y" | "--yes" | "-m");
        match word.split_once('=') {
            Some((flag, given)) if is_flag && is_plain(flag) => format!("{flag}={}", value(given)),
            None if (is_flag || is_program) && is_plain(word) || Path::new(word).exists() => word.clone(),
            _ => value(word),
        }
    };
    // A whole command line in this field cannot start, but it can hold a key.
    let is_line = command.contains(char::is_whitespace) && !Path::new(command).exists();
    let command = if is_line { HIDDEN.into() } else { command.clone() };
    [command].into_iter().chain(server.args.iter().flatten().map(argument)).collect::<Vec<_>>().join(" ")
}

/// Shown only if a variable holds the secret.
pub(super) fn value(text: &str) -> String {
    let name = text.trim_start_matches("Bearer ").strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    let is_reference = name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    if is_reference { text.into() } else { HIDDEN.into() }
}

/// Some services put the key in the path.
fn url(text: &str) -> String {
    let Some(url) = Url::parse(text).ok().filter(|_| !text.contains(":-")) else { return value(text) };
    let path = Some(url.path()).filter(|path| matches!(*path, "/" | "/mcp" | "/mcp/") && url.query().is_none());
    format!("{}{}", url.origin().ascii_serialization(), path.map_or(format!("/{HIDDEN}"), Into::into))
}

/// The JSON and TOML parsers quote a string that stands where something else belongs.
pub(super) fn failure(failure: Failure) -> Failure {
    let message = match Regex::new(r#"string "(?:[^"\\]|\\.)*""#) {
        Ok(quotation) => quotation.replace_all(&failure.message, "a string").into_owned(),
        Err(error) => error.to_string(),
    };
    Failure { message, ..failure }
}
