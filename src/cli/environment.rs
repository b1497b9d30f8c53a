//! The process's variables, and keeping the credentials among them to ourselves.

use std::{collections::HashSet, ffi::OsString};

use crate::{
    config::{Config, Environment},
    process::host,
};

/// The process's variables, which from now on no other process can read.
pub(super) fn guarded() -> Environment {
    host::guard_memory();
    Environment::new(std::env::vars_os())
}

/// For git and tmux: the process's variables, without those that `config` keeps from commands, and none of its own.
pub(super) fn without_credentials(env: &Environment, config: &Config) -> Vec<(OsString, OsString)> {
    let passed: HashSet<_> = config.env.for_children().map(|(name, _)| name).collect();
    let kept = env.for_children().filter(|(name, _)| passed.contains(name));
    kept.map(|(name, value)| (name.into(), value.into())).collect()
}
