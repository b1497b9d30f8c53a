//! Markdown files with YAML front matter, as people really write them.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

use crate::{config::split_list, process::files, support::text};

const MAX_FILE_BYTES: usize = 1 << 20;

pub(super) struct Document {
    /// By the key's letters in lower case, so that `allowed-tools` and `allowedTools` are one.
    fields: Map<String, Value>,
    pub body: String,
}

/// A file that may be read again.
#[derive(Debug, Clone)]
pub(super) struct Source {
    pub path: PathBuf,
    /// For an untrusted file: the folder that it must not lead out of. It could otherwise be a link to any of the
    /// user's files, and have that sent to the provider.
    pub boundary: Option<PathBuf>,
}

impl Source {
    pub fn read(&self) -> io::Result<Document> {
        if let Some(root) = &self.boundary
            && !self.path.canonicalize()?.starts_with(root)
        {
            return Err(io::Error::other("it leads out of a repository that is not trusted"));
        }
        let bytes = text::read_at_most(files::open_regular(&self.path)?.0, MAX_FILE_BYTES)?;
        Document::parse(&text::decode(&bytes).replace("\r\n", "\n")).map_err(io::Error::other)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

impl Document {
    fn parse(text: &str) -> Result<Self, String> {
        let is_fence = |line: &&str| line.trim_end() == "---";
        let mut lines = text.trim_start().split_inclusive('\n').peekable();
        if lines.next_if(is_fence).is_none() {
            return Ok(Self { fields: Map::new(), body: text.trim().into() });
        }
        let head: Vec<&str> = std::iter::from_fn(|| lines.next_if(|line| !is_fence(line))).collect();
        lines.next().ok_or("its front matter has no closing ---")?;
        let yaml: String = head.iter().map(|line| with_text_quoted(line)).collect();
        let parse = |yaml: &str| serde_saphyr::from_str::<Option<Map<String, Value>>>(yaml);
        let fields = parse(&head.concat()).or_else(|error| parse(&yaml).map_err(|_| error));
        let fields = fields.map_err(|error| format!("its front matter is no YAML: {}", error.without_snippet()))?;
        let letters = |key: String| key.to_lowercase().replace(['-', '_'], "");
        let fields = fields.into_iter().flatten().map(|(key, value)| (letters(key), value)).collect();
        Ok(Self { fields, body: lines.collect::<String>().trim().into() })
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        self.fields.get(key).filter(|value| !value.is_null())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.value(key).map(as_text).filter(|text| !text.is_empty())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.text(key).map(|text| !matches!(text.to_lowercase().as_str(), "false" | "no" | "off" | "0"))
    }

    /// From a YAML list, or from text with commas.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        let value = self.value(key)?;
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        Some(split_list(&items.iter().map(as_text).collect::<Vec<_>>()))
    }

    pub fn description(&self) -> String {
        let first_line = || self.body.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']).into();
        self.text("description").unwrap_or_else(first_line)
    }
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().into(),
        // YAML takes the usual `argument-hint: [message]` for a list.
        Value::Array(items) => format!("[{}]", items.iter().map(as_text).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

/// Lines such as `description: Use when: ...` and `argument-hint: [a] [b]` are common, and are no YAML.
fn with_text_quoted(line: &str) -> String {
    let is_plain = |value: &str| {
        !value.is_empty()
            && !value.starts_with(['|', '>'])
            && serde_saphyr::from_str::<Map<String, Value>>(line).is_err()
    };
    match line.split_once(':').filter(|(key, value)| !key.starts_with([' ', '\t', '-']) && is_plain(value.trim())) {
        Some((key, value)) => format!("{key}: {}\n", Value::from(value.trim())),
        None => line.into(),
    }
}
