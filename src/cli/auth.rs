//! `helmline auth`: storing, listing and removing API keys.

use std::io::{self, IsTerminal};

use crate::{
    config::{self, Environment, credentials},
    frontend::exit,
    protocol::{ErrorCode, Failure},
    provider::vendors::{self, VENDORS},
    support::text,
};

const MAX_KEY_BYTES: usize = 16 << 10;

#[derive(Debug, clap::Subcommand)]
pub(super) enum Auth {
    /// Store a key, which is read from stdin
    Login(Which),
    /// Show where each provider's key comes from; exits 3 if there is none
    Status,
    /// Remove a stored key
    Logout(Which),
}

#[derive(Debug, clap::Args)]
pub(super) struct Which {
    /// Whose key it is
    #[arg(long, value_name = "NAME")]
    provider: String,
}

/// Returns what to print, and the exit code.
pub(super) fn run(command: &Auth, env: &Environment) -> Result<(String, u8), Failure> {
    let home = config::home_folder(env)?;
    let report = match command {
        Auth::Login(Which { provider }) => {
            let name = vendors::named(provider)?.name;
            let key = read_key(name)?;
            credentials::change(&home, |keys| keys.insert(name.into(), key))?;
            format!("Stored the key for {name} in {}. It has not been tried yet.\n", credentials::path(&home).display())
        }
        Auth::Logout(Which { provider }) => {
            let name = vendors::named(provider)?.name;
            match credentials::change(&home, |keys| keys.remove(name))? {
                Some(_) => format!("Removed the stored key for {name}.\n"),
                None => format!("No key was stored for {name}.\n"),
            }
        }
        Auth::Status => return Ok(status(&env.with_stored_keys(credentials::load(&home)?))),
    };
    Ok((report, exit::SUCCESS))
}

fn status(env: &Environment) -> (String, u8) {
    let lines = VENDORS.map(|vendor| match vendor.key(env) {
        Some(key) => format!("{:<13} key from {}\n", vendor.name, key.source),
        None => format!("{:<13} no key ({})\n", vendor.name, vendor.key_variables[0]),
    });
    let has_any = VENDORS.iter().any(|vendor| vendor.key(env).is_some());
    (lines.concat(), if has_any { exit::SUCCESS } else { exit::code_for(ErrorCode::AuthenticationFailed) })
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
