//! How any of our commands reads its words: switches, lists and `HELMLINE_*` variables.

use std::{any::TypeId, ffi::OsString};

use clap::{Arg, ArgAction, ArgMatches, ColorChoice, Command, FromArgMatches, builder::BoolishValueParser};

use super::list_flags;
use crate::protocol::Failure;

/// These belong to one call, like the flags with no heading, so a variable must not set them.
const FLAGS_WITHOUT_VARIABLE: [&str; 2] = ["prompt", "version"];

/// `command`, with the conventions that all of ours follow.
pub(super) fn with_conventions(command: Command) -> Command {
    let command = command.args_override_self(true).max_term_width(120).disable_help_subcommand(true);
    command.mut_args(|flag| with_variable(as_switch(flag))).mut_subcommands(with_conventions)
}

/// The outer error is ours. The inner one is clap's, and may be a request for help.
pub(super) fn matches(command: Command, words: &[OsString]) -> Result<Result<ArgMatches, clap::Error>, Failure> {
    let flags = || words.iter().take_while(|word| *word != "--").map(|word| word.to_string_lossy());
    // The later one would replace the earlier, with its deny rules.
    if flags().filter(|word| word.split('=').next() == Some("--settings")).count() > 1 {
        return Err(Failure::invalid_option("--settings can be given only once"));
    }
    let color = if flags().any(|word| word == "--no-color") { ColorChoice::Never } else { ColorChoice::Auto };
    Ok(command.color(color).try_get_matches_from(list_flags::attach_items(words.to_vec())?))
}

pub(super) fn values<T: FromArgMatches>(matches: &mut ArgMatches) -> Result<T, Failure> {
    T::from_arg_matches_mut(matches)
        .map_err(|error| Failure::invalid_option(error.to_string().trim().trim_start_matches("error: ")))
}

/// Lets an optional boolean be given as `--flag` or `--flag=false`, and any boolean's variable as 1 or 0.
fn as_switch(flag: Arg) -> Arg {
    if flag.get_value_parser().type_id() != TypeId::of::<bool>() {
        return flag;
    }
    let flag = flag.value_parser(BoolishValueParser::new());
    match flag.get_action() {
        ArgAction::Set => flag
            .hide_possible_values(true)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_name("BOOL"),
        _ => flag,
    }
}

fn with_variable(flag: Arg) -> Arg {
    let name =
        flag.get_long().filter(|name| flag.get_help_heading().is_some() && !FLAGS_WITHOUT_VARIABLE.contains(name));
    let variable = name.map(|name| format!("HELMLINE_{}", name.to_ascii_uppercase().replace('-', "_")));
    // CI systems set an unset variable to the empty string.
    match variable.filter(|variable| std::env::var_os(variable).is_some_and(|value| !value.is_empty())) {
        Some(variable) => flag.env(variable).hide_env(true),
        None => flag,
    }
}
