//! JSON as other programs really write and read it.

use std::borrow::Cow;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

/// Parses JSON in which a string may hold half of a surrogate pair.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|error| match without_lone_surrogates(text) {
        Cow::Borrowed(_) => Err(error),
        Cow::Owned(repaired) => serde_json::from_str(&repaired),
    })
}

/// JavaScript and Python write a lone surrogate when a string was cut inside an emoji. It becomes U+FFFD.
pub fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut repaired = Cow::Borrowed(text);
    let mut escape_end = 0;
    for at in memchr::memchr_iter(b'\\', text.as_bytes()) {
        if at < escape_end {
            continue;
        }
        escape_end = at + 2;
        match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + 6), Some(0xDC00..=0xDFFF)) => escape_end = at + 12,
            Some(0xD800..=0xDFFF) => repaired.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    repaired
}

/// Appends `value` to `out`.
pub fn write(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    written(serde_json::to_writer(out, value));
}

/// A `Vec` cannot fail, and every map that we write has string keys.
fn written<T>(outcome: serde_json::Result<T>) -> T {
    outcome.unwrap_or_else(|error| unreachable!("a value could not be written as JSON: {error}"))
}

pub fn raw(value: &impl Serialize) -> Box<RawValue> {
    written(serde_json::value::to_raw_value(value))
}

pub fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = Vec::new();
    write_line(&mut line, value);
    line
}

pub fn write_line(out: &mut Vec<u8>, value: &impl Serialize) {
    write_line_with(out, |out| serde_json::to_writer(out, value));
}

/// Appends what `write` writes as one line. U+2028 and U+2029 are escaped, since some line readers split at them.
pub fn write_line_with(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> serde_json::Result<()>) {
    let start = out.len();
    written(write(out));
    let line = &out[start..];
    let breaks_at = |at: usize| matches!(line[at..], [b'\n', ..] | [0xE2, 0x80, 0xA8 | 0xA9, ..]);
    if memchr::memchr2_iter(b'\n', 0xE2, line).any(breaks_at) {
        // A raw newline can only be white space, inside JSON that a provider wrote.
        let escaped = String::from_utf8_lossy(line)
            .replace('\u{2028}', "\\u2028")
            .replace('\u{2029}', "\\u2029")
            .replace('\n', " ");
        out.truncate(start);
        out.extend_from_slice(escaped.as_bytes());
    }
    out.push(b'\n');
}

pub fn for_each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_string(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| for_each_string(field, visit)),
        _ => {}
    }
}
