//! Changing a JSON file that people and other programs edit too.

use std::{collections::HashMap, io, path::Path};

use serde_json::{Map, Value, value::RawValue};

use super::files::{self, Readers};
use crate::support::{json, text};

const MAX_BYTES: usize = 4 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Applies `change` to the object in the file at the real path `path`, which need not exist. Two of these at once lose
/// neither's change, and the values that `change` leaves alone keep their text. No error quotes the file.
pub fn edit<T>(
    path: &Path,
    readers: Readers,
    change: impl FnOnce(&mut Map<String, Value>) -> io::Result<T>,
) -> io::Result<T> {
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    if readers != Readers::Usual {
        files::create_private_folder(folder)?;
    }
    let _lock = files::lock_folder(folder)?;
    let stored = read(path)?;
    let (old, _, has_bad_bytes) = encoding_rs::UTF_8.decode(&stored);
    if has_bad_bytes {
        return Err(io::Error::other("it is not UTF-8"));
    }
    let parsed: Value = if old.trim().is_empty() { Map::new().into() } else { json::parse(&old)? };
    let Value::Object(before) = parsed else { return Err(io::Error::other("it is not a JSON object")) };
    let mut after = before.clone();
    let outcome = change(&mut after)?;
    if after == before && (readers != Readers::User || stored.is_empty()) {
        return Ok(outcome);
    }
    let mark = if stored.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
    let layout = Layout::of(&old);
    let new = [mark, &layout.write(&after.into(), Some(old.trim()), 0), layout.line_end].concat();
    if new.len() > MAX_BYTES {
        return Err(io::Error::other("it would be over the limit of 4 MiB"));
    }
    // An editor takes no lock.
    let is_as_read =
        || if read(path)? == stored { Ok(()) } else { Err(io::Error::other("it changed meanwhile; try again")) };
    files::replace_as(path, new.as_bytes(), readers, is_as_read).map(|()| outcome)
}

/// The object under `key`, which is added if it is missing.
pub fn object_at<'a>(parent: &'a mut Map<String, Value>, key: &str) -> io::Result<&'a mut Map<String, Value>> {
    let value = parent.entry(key).or_insert_with(|| Map::new().into());
    value.as_object_mut().ok_or_else(|| io::Error::other(format!("{key} is not an object")))
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    match files::open_regular(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        opened => text::read_at_most(opened?.0, MAX_BYTES),
    }
}

struct Layout<'a> {
    indent: &'a str,
    line_end: &'static str,
}

impl<'a> Layout<'a> {
    fn of(text: &'a str) -> Self {
        let margins = text.lines().filter_map(|line| line.get(..line.find(|c: char| !c.is_whitespace())?));
        let indent = margins.into_iter().find(|margin| !margin.is_empty()).unwrap_or("  ");
        Self { indent, line_end: if text.contains("\r\n") { "\r\n" } else { "\n" } }
    }

    /// `old` is the text that stood in this value's place.
    fn write(&self, value: &Value, old: Option<&str>, depth: usize) -> String {
        if let Some(same) = old.filter(|old| json::parse::<Value>(old).is_ok_and(|old| old == *value)) {
            return same.into();
        }
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                let old: HashMap<String, &RawValue> =
                    old.and_then(|old| serde_json::from_str(old).ok()).unwrap_or_default();
                let field = |(key, value): (&String, &Value)| {
                    let old = old.get(key).map(|old| old.get());
                    format!("{}: {}", Value::from(key.as_str()), self.write(value, old, depth + 1))
                };
                format!("{{{}}}", self.lines(fields.iter().map(field), depth))
            }
            Value::Array(items) if !items.is_empty() => {
                format!("[{}]", self.lines(items.iter().map(|item| self.write(item, None, depth + 1)), depth))
            }
            _ => value.to_string(),
        }
    }

    fn lines(&self, items: impl Iterator<Item = String>, depth: usize) -> String {
        let margin = |depth| [self.line_end, &self.indent.repeat(depth)].concat();
        items.map(|item| margin(depth + 1) + &item).collect::<Vec<_>>().join(",") + &margin(depth)
    }
}
