//! `helmline auth`: storing, listing and removing API keys.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use serde_json::{Map, Value};

use super::config_file::ConfigFile;
use crate::{
    cli::console,
    config::{self, Environment, UserConfig, credentials},
    frontend::exit,
    process::files::Readers,
    protocol::{ErrorCode, Failure},
    provider::vendors::{self, VENDORS},
    support::text,
};

const MAX_KEY_BYTES: usize = 16 << 10;

#[derive(Debug, clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// Store a key, which is read from stdin
    Login(Which),
    /// Show where each provider's key comes from; exits 3 if there is none
    Status,
    /// Remove a stored key
    Logout(Which),
}

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct Which {
    /// Whose key it is
    #[arg(long, value_name = "NAME")]
    provider: String,
}

pub(super) fn run(command: &Command, env: &Environment) -> Result<u8, Failure> {
    let home = config::home_folder(env)?;
    let stored = credentials::load(&home)?;
    match command {
        Command::Login(Which { provider }) => {
            let name = vendors::named(provider)?.name;
            let key = read_key(name)?;
            change(&home, |keys| keys.insert(name.into(), key.into()))?;
            let path = credentials::path(&home);
            console::print(&format!("Stored the key for {name} in {}. `helmline doctor` tries it.\n", path.display()))
        }
        Command::Logout(Which { provider }) => {
            let name = vendors::named(provider)?.name;
            console::print(&match change(&home, |keys| keys.shift_remove(name))? {
                Some(_) => format!("Removed the stored key for {name}.\n"),
                None => format!("No key was stored for {name}.\n"),
            })
        }
        Command::Status => {
            let (report, code) = status(&env.with_stored_keys(stored), &UserConfig::load(&home)?);
            console::print(&report).map(|_| code)
        }
    }
}

fn change<T>(home: &Path, edit: impl FnOnce(&mut Map<String, Value>) -> T) -> Result<T, Failure> {
    ConfigFile::of_user(credentials::path(home), Readers::User).edit(|keys| Ok(edit(keys)))
}

fn status(env: &Environment, user: &UserConfig) -> (String, u8) {
    let vendors =
        VENDORS.map(|vendor| (vendor.name.to_owned(), vendor.key(env).map(|key| key.source), vendor.key_variables[0]));
    let profiles = user.key_variables().map(|(name, variable)| {
        (format!("profile {name}"), env.get(variable).map(|_| variable.as_str()), variable.as_str())
    });
    let owners: Vec<_> = vendors.into_iter().chain(profiles).collect();
    let lines = owners.iter().map(|(owner, source, variable)| match source {
        Some(source) => format!("{owner:<13} key from {source}\n"),
        None => format!("{owner:<13} no key ({variable})\n"),
    });
    let has_any = owners.iter().any(|(_, source, _)| source.is_some());
    (lines.collect(), if has_any { exit::SUCCESS } else { exit::code_for(ErrorCode::AuthenticationFailed) })
}

fn read_key(provider: &str) -> Result<String, Failure> {
    let given = if io::stdin().is_terminal() {
        rpassword::prompt_password(format!("API key for {provider}: "))
    } else {
        text::read_at_most(io::stdin(), MAX_KEY_BYTES).map(|bytes| text::decode(&bytes).into_owned())
    };
    let given = given.map_err(|error| Failure::invalid_option(format!("cannot read the key: {error}")))?;
    let key = Some(given.trim()).filter(|key| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()));
    key.map(Into::into).ok_or_else(|| Failure::invalid_option("a key is one word of ASCII; nothing was stored"))
}
