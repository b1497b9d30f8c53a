//! The keys that `auth login` stores, by provider, in a file that only the user can read.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

use super::files::read_if_present;
use crate::protocol::Failure;

pub type StoredKeys = BTreeMap<String, String>;

pub fn path(home: &Path) -> PathBuf {
    home.join("credentials.json")
}

pub fn load(home: &Path) -> Result<StoredKeys, Failure> {
    let Some(text) = read_if_present(&path(home)).map_err(|error| failure(home, &error))? else {
        return Ok(StoredKeys::new());
    };
    // The parser's message could quote a key.
    let damaged = |_| failure(home, &io::Error::other("it is not a JSON object of keys; remove it and log in again"));
    serde_json::from_str(&text).map_err(damaged)
}

fn failure(home: &Path, error: &io::Error) -> Failure {
    Failure::invalid_option(format!("cannot use {}: {error}", path(home).display()))
}
