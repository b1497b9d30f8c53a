//! Telling a flag's further or optional values from the prompt, as in `--disallowed-tools Bash Edit "review this"`.

use std::ffi::OsString;

use crate::{config::split_list, permission::canonical_tool_name, protocol::Failure};

const TOOL_LISTS: [&str; 5] =
    ["--tools", "--allowed-tools", "--allowedTools", "--disallowed-tools", "--disallowedTools"];

const FOLDER_LIST: &str = "--add-dir";
const FILE_LIST: &str = "--file";
const SERVER_LIST: &str = "--mcp-config";
/// Their value is optional, and is one word.
const OPTIONAL: [&str; 3] = ["-w", "--worktree", "--from-pr"];

/// Writes each further item as a flag of its own, which leaves clap nothing to guess.
pub(super) fn attach_items(words: Vec<OsString>) -> Result<Vec<OsString>, Failure> {
    let mut attached = Vec::with_capacity(words.len());
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let text = word.to_str().unwrap_or_default();
        let is_sentence = |next: &OsString| next.to_string_lossy().contains(char::is_whitespace);
        if OPTIONAL.contains(&text) && words.peek().is_some_and(is_sentence) {
            attached.push(format!("{text}=").into());
            continue;
        }
        let list = TOOL_LISTS
            .into_iter()
            .chain([FOLDER_LIST, FILE_LIST, SERVER_LIST])
            .find(|flag| text.split('=').next() == Some(flag));
        let (ends_flags, value_follows) = (text == "--", list == Some(text));
        attached.push(word);
        if ends_flags {
            attached.extend(words.by_ref());
        }
        let Some(flag) = list else { continue };
        attached.extend(words.next_if(|_| value_follows));
        while let Some(next) = words.peek().and_then(|next| next.to_str())
            && is_item(next, flag)?
        {
            attached.push(format!("{flag}={next}").into());
            words.next();
        }
    }
    Ok(attached)
}

fn is_item(word: &str, flag: &str) -> Result<bool, Failure> {
    if flag == FOLDER_LIST {
        return Ok(!word.starts_with('-') && std::path::Path::new(word).is_dir());
    }
    if flag == FILE_LIST {
        return Ok(word.starts_with("file") && word.contains(':') && !word.contains(char::is_whitespace));
    }
    if flag == SERVER_LIST {
        return Ok(word.starts_with('{') && word.contains("mcpServers")
            || word.ends_with(".json") && std::path::Path::new(word).is_file());
    }
    let items = split_list(&[word]);
    let name = |item: &str| item.split('(').next().unwrap_or_default().to_owned();
    let is_tool = |item: &String| canonical_tool_name(&name(item)).is_some() || item.starts_with("mcp__");
    if !items.is_empty() && items.iter().all(is_tool) {
        return Ok(true);
    }
    // Taken for the prompt, a misspelt tool would silently lose its rule.
    let looks_like_a_name = |item: &String| {
        item.starts_with(|first: char| first.is_ascii_uppercase()) && name(item).chars().all(char::is_alphanumeric)
    };
    let is_one_word = items.len() == 1 || !word.contains(char::is_whitespace);
    if is_one_word && !items.is_empty() && items.iter().all(looks_like_a_name) {
        return Err(Failure::invalid_option(format!(
            "{word:?} after {flag} is no known tool. If it is one, write {flag}={word}; if it is the prompt, put -- before it"
        )));
    }
    Ok(false)
}
