//! The bearer token that every request must carry.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use subtle::ConstantTimeEq;
use uuid::Uuid;

use crate::{config::Environment, process::files, protocol::Failure, support::text};

const VARIABLE: &str = "HELMLINE_SERVER_TOKEN";
const OWN_FILE: &str = "server-token";
/// A shorter one could be guessed, and would not be hidden in output.
const MIN_BYTES: usize = 16;
const MAX_BYTES: usize = 4096;

pub struct Token {
    secret: String,
    /// `None` if it came from the variable.
    pub file: Option<PathBuf>,
}

impl Token {
    /// From the given file, else the variable, else a file in `home` that is made on first use.
    pub fn obtain(given: Option<&Path>, env: &Environment, home: &Path) -> Result<Self, Failure> {
        let (contents, file) = match (given, env.get(VARIABLE)) {
            (Some(file), _) => (text::read_file(file, MAX_BYTES), Some(file.to_owned())),
            (None, Some(value)) => (Ok(value.into()), None),
            (None, None) => (read_or_make(home), Some(home.join(OWN_FILE))),
        };
        let source = file.as_ref().map_or(VARIABLE.into(), |file| file.display().to_string());
        let unusable = |cause: &str| Failure::invalid_option(format!("cannot use the token in {source}: {cause}"));
        let secret = contents.map_err(|error| unusable(&error.to_string()))?.trim().to_owned();
        if !(MIN_BYTES..=MAX_BYTES).contains(&secret.len()) || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(unusable("it must be one word of 16 to 4,096 ASCII characters"));
        }
        Ok(Self { secret, file })
    }

    /// Makes it one of the credentials that children never get, and that are hidden wherever they turn up.
    pub fn hide_in(&self, env: &mut Environment) -> Result<(), Failure> {
        env.update([(VARIABLE.into(), Some(self.secret.clone()))])
    }

    pub(super) fn is_in(&self, authorization: &str) -> bool {
        let bearer = authorization.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        bearer.is_some_and(|(_, given)| given.trim().as_bytes().ct_eq(self.secret.as_bytes()).into())
    }
}

fn read_or_make(home: &Path) -> io::Result<String> {
    let path = home.join(OWN_FILE);
    if !path.exists() {
        files::create_private_folder(home)?;
        // A temporary file is private from the start.
        let mut draft = tempfile::NamedTempFile::new_in(home)?;
        writeln!(draft, "{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(&path) {
            Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => return Err(failed.error),
            // Of two servers that start at once, both use the first one's.
            _ => {}
        }
    }
    text::read_file(&path, MAX_BYTES)
}
