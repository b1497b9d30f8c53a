//! Markdown files with YAML front matter, as people really write them.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

use crate::{config::split_list, process::files, support::text};

const MAX_FILE_BYTES: usize = 1 << 20;

const TEXT_KEYS: [&str; 3] = ["description", "argumenthint", "whentouse"];
const OTHER_KEYS: [&str; 15] = [
    "name",
    "tools",
    "allowedtools",
    "disallowedtools",
    "model",
    "color",
    "skills",
    "mcpservers",
    "maxturns",
    "background",
    "effort",
    "permissionmode",
    "hooks",
    "disablemodelinvocation",
    "userinvocable",
];

type Fields = Map<String, Value>;

pub(super) struct Document {
    /// By the key's letters in lower case, so that `allowed-tools` and `allowedTools` are one.
    fields: Fields,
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
        let (file, _) = files::open_regular(&self.path)?;
        if let Some(root) = &self.boundary
            && !files::real_path_of(&file)?.starts_with(root)
        {
            return Err(io::Error::other("it leads out of a repository that is not trusted"));
        }
        let bytes = text::read_at_most(file, MAX_FILE_BYTES)?;
        let text = text::decode(&bytes);
        let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text };
        Document::parse(&text).map_err(io::Error::other)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

impl Document {
    fn parse(text: &str) -> Result<Self, String> {
        let is_fence = |line: &&str| line.trim_end() == "---";
        let text = text.trim_start();
        let mut lines = text.split_inclusive('\n').peekable();
        let Some(opening) = lines.next_if(is_fence) else {
            return Ok(Self { fields: Map::new(), body: text.trim().into() });
        };
        let head: Vec<&str> = std::iter::from_fn(|| lines.next_if(|line| !is_fence(line))).collect();
        let closing = lines.next().ok_or("its front matter has no closing ---")?;
        let body_start = [opening, closing].iter().chain(&head).map(|line| line.len()).sum::<usize>();
        let fields = yaml(&head.concat()).or_else(|error| field_by_field(&head).ok_or(error))?;
        let mut fields: Fields = fields.into_iter().map(|(key, value)| (letters(&key), value)).collect();
        // YAML would cut `Fixes issue #5` short, and read `no` as false.
        for (key, value) in head.iter().filter_map(|line| text_field(line)) {
            let is_misread = value.contains(" #") || fields.get(&key).is_some_and(Value::is_boolean);
            fields.extend((is_misread && !value.starts_with(['"', '\'', '|', '>'])).then(|| (key, value.into())));
        }
        Ok(Self { fields, body: text[body_start..].trim().into() })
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

fn yaml(text: &str) -> Result<Fields, String> {
    let fields = serde_saphyr::from_str::<Option<Fields>>(text).map(Option::unwrap_or_default);
    fields.map_err(|error| format!("its front matter is no YAML: {}", error.without_snippet()))
}

/// `description: Use when: ...`, with examples on lines of their own, is common and is no YAML. Such a value is text,
/// up to the next key that we know.
fn field_by_field(head: &[&str]) -> Option<Fields> {
    let is_known = |(key, _): (&str, &str)| TEXT_KEYS.iter().chain(&OTHER_KEYS).any(|known| *known == letters(key));
    let mut fields = Fields::new();
    for field in head.chunk_by(|_, line| !line.split_once(':').is_some_and(is_known)).map(<[_]>::concat) {
        let as_text = || {
            let (key, value) = field.split_once(':')?;
            let is_text = TEXT_KEYS.contains(&&*letters(key)) || !value.trim_end().contains('\n');
            is_text.then(|| Fields::from_iter([(key.into(), value.trim().into())]))
        };
        fields.extend(yaml(&field).ok().or_else(as_text)?);
    }
    Some(fields)
}

fn text_field(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once(':')?;
    Some((letters(key), value.trim())).filter(|(key, _)| TEXT_KEYS.contains(&key.as_str()))
}

fn letters(key: &str) -> String {
    key.to_lowercase().replace(['-', '_'], "")
}
