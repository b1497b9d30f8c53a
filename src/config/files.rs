//! Reading the files of a configuration, and flags that take a file or its JSON.

use std::{io, path::Path};

use serde::de::DeserializeOwned;

use crate::{
    protocol::Failure,
    support::{json, text},
};

const MAX_FILE_BYTES: usize = 4 << 20;

/// `--settings` as JSON if it names a pipe, which can be read only once. Otherwise as it is.
pub(super) fn inline(given: String) -> Result<String, Failure> {
    if is_json(&given) || Path::new(&given).is_file() { Ok(given) } else { read_named(&given) }
}

/// The name to give in errors, and the text.
pub(super) fn json_or_file(flag: &str, given: &str) -> Result<(String, String), Failure> {
    Ok(if is_json(given) { (flag.into(), given.into()) } else { (given.into(), read_named(given)?) })
}

pub(super) fn is_json(given: &str) -> bool {
    given.trim_start().starts_with('{')
}

fn read_named(path: &str) -> Result<String, Failure> {
    text::read_file(path.as_ref(), MAX_FILE_BYTES).map_err(|error| unreadable(path, &error))
}

pub(super) fn read_if_present(path: &Path) -> io::Result<Option<String>> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => text::read_file(path, MAX_FILE_BYTES).map(Some),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(error) if path.is_symlink() => Err(error),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

pub(super) fn unreadable(name: &str, error: &io::Error) -> Failure {
    Failure::invalid_option(format!("cannot read {name}: {error}"))
}

/// A JSON file that need not exist.
pub fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T, Failure> {
    let name = path.display().to_string();
    deserialize(&read_if_present(path).map_err(|error| unreadable(&name, &error))?.unwrap_or_default(), &name)
}

pub(super) fn deserialize<T: DeserializeOwned + Default>(contents: &str, name: &str) -> Result<T, Failure> {
    if contents.trim().is_empty() {
        return Ok(T::default());
    }
    json::parse(contents).map_err(|error| match error.line() {
        0 => Failure::invalid_option(format!("{name}: {error}")),
        line => Failure::invalid_option(format!("{name}:{line}: {error}")),
    })
}
