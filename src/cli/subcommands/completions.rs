//! `helmline completions`.

use clap::Command;
use clap_complete::Shell;

pub(super) fn script(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut without_hidden(&crate::cli::definition()), "helmline", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

/// The generators would offer hidden flags, and some of those exist only to be refused.
fn without_hidden(command: &Command) -> Command {
    Command::new(command.get_name().to_owned())
        .about(command.get_about().cloned().unwrap_or_default())
        .visible_aliases(command.get_visible_aliases().map(str::to_owned))
        .disable_help_subcommand(true)
        .args(command.get_arguments().filter(|flag| !flag.is_hide_set()).cloned())
        .subcommands(command.get_subcommands().map(without_hidden))
}
