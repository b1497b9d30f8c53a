//! The keys that `auth login` stores, by provider, in a file that only the user can read.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::settings::read_if_present;
use crate::{process::files, protocol::Failure};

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

/// Two of these at once lose neither's change.
pub fn change<T>(home: &Path, edit: impl FnOnce(&mut StoredKeys) -> T) -> Result<T, Failure> {
    let lock = || {
        files::create_private_folder(home)
            .and_then(|()| File::open(home))
            .and_then(|folder| folder.lock().map(|()| folder))
    };
    let _lock = lock().map_err(|error| failure(home, &error))?;
    let mut keys = load(home)?;
    let outcome = edit(&mut keys);
    let store = || -> io::Result<()> {
        // A temporary file is private from the start.
        let mut file = tempfile::NamedTempFile::new_in(home)?;
        file.write_all(&serde_json::to_vec_pretty(&keys)?)?;
        file.as_file().sync_all()?;
        Ok(file.persist(path(home)).map(drop)?)
    };
    store().map(|()| outcome).map_err(|error| failure(home, &error))
}

fn failure(home: &Path, error: &io::Error) -> Failure {
    Failure::invalid_option(format!("cannot use {}: {error}", path(home).display()))
}
