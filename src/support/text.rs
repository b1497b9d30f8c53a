//! Text from files, and cutting text to size.

use std::{borrow::Cow, fs::File, io, io::Read, path::Path};

/// Decodes UTF-8, or UTF-16 with a byte order mark, replacing bad bytes.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Reads all of `source`, or fails as soon as it passes `limit` bytes.
pub fn read_at_most(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    // Most files then take one read.
    let mut bytes = Vec::with_capacity(8 << 10);
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over the limit of {}", size(limit))));
    }
    Ok(bytes)
}

pub fn read_file(path: &Path, limit: usize) -> io::Result<String> {
    Ok(decode(&read_at_most(File::open(path)?, limit)?).into_owned())
}

/// The start of `text`, in at most `limit` bytes and an ellipsis.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(limit)]).into() }
}

/// The two ends of `text`, in about `limit` bytes.
pub fn clip_middle(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{}[… {} bytes left out …]{}", &text[..head], tail - head, &text[tail..]).into()
}

/// The last cause, which names what happened rather than the library's layers.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |cause| cause.source()).last().unwrap_or(error).to_string()
}

pub fn size(bytes: usize) -> String {
    if bytes >= 1 << 20 { format!("{} MiB", bytes >> 20) } else { format!("{} KiB", bytes >> 10) }
}

pub fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

/// Whether `text` is `pattern`, with anything for each `*`.
pub fn matches_wildcards(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}
