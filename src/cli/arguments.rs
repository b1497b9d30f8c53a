//! The arguments of `helmline` with no subcommand.

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
};

use clap::{ArgMatches, Command, CommandFactory, Parser, error::ErrorKind, parser::ValueSource};

use super::{
    parsing,
    place::PlaceFlags,
    session_flags::SessionFlags,
    subcommands::{self, Subcommand},
};
use crate::{
    frontend::print::{Format, Verbosity},
    protocol::Failure,
};

const USAGE: &str = "\
helmline [run] [OPTIONS] [PROMPT]                                            a conversation, on a terminal
       helmline -p [OPTIONS] [PROMPT]                                               one prompt, one answer
       helmline --input-format stream-json --output-format stream-json [OPTIONS]    process mode
       helmline COMMAND [OPTIONS]";

const AFTER_HELP: &str = "\
A flag can also be set as HELMLINE_<FLAG>, such as HELMLINE_MAX_TURNS=20.
Keys come from variables such as ANTHROPIC_API_KEY and OPENAI_API_KEY, or from `helmline auth login`.";

#[derive(Debug, Parser)]
#[command(name = "helmline", about = "A coding agent that other programs embed.", long_about = None)]
#[command(override_usage = USAGE, after_help = AFTER_HELP)]
pub(super) struct Arguments {
    /// What to do. Piped stdin is added to it
    #[arg(value_name = "PROMPT")]
    pub words: Option<String>,
    /// Answer one prompt and exit
    #[arg(short, long, help_heading = "Mode")]
    pub print: bool,
    /// The prompt, or - to wait for it on stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "words", help_heading = "Mode")]
    pub prompt: Option<String>,
    /// stream-json selects process mode
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT", help_heading = "Mode")]
    pub input_format: InputFormat,

    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT", help_heading = "Output")]
    pub output_format: Format,
    /// Print only errors on stderr
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
    /// Print progress on stderr, in text mode
    #[arg(long, help_heading = "Output")]
    verbose: bool,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, conflicts_with_all = ["words", "prompt"], help_heading = "Output")]
    pub version: bool,

    #[command(flatten)]
    pub session: SessionFlags,
    #[command(flatten)]
    pub place: PlaceFlags,

    /// Run in a new tmux session, which outlasts this terminal
    #[arg(long, help_heading = "Workspace")]
    pub tmux: bool,
    /// This is the process that --tmux started
    #[arg(long, hide = true)]
    pub inside_tmux: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum InputFormat {
    #[default]
    Text,
    StreamJson,
}

/// Every flag and subcommand, for help, completions and the reference. A session starts without building this.
pub fn definition() -> Command {
    let subcommands = Subcommand::command().get_subcommands().cloned().collect::<Vec<_>>();
    parsing::with_conventions(Arguments::command().subcommands(subcommands).args_conflicts_with_subcommands(true))
}

impl Arguments {
    /// Exits for `--help`, and for a mistake that clap finds.
    pub fn read(words: &[OsString]) -> Result<Self, Failure> {
        let command = || parsing::with_conventions(Self::command());
        let mut matches = match parsing::matches(command(), words)? {
            Ok(matches) => matches,
            Err(error) if error.kind() == ErrorKind::DisplayHelp => {
                parsing::matches(definition(), words)?.err().unwrap_or(error).exit()
            }
            Err(error) => {
                // In `helmline -C dir mcp list`, the word that clap rejects is not the mistake.
                parsing::matches(command().ignore_errors(true), words)?.iter().try_for_each(check_prompt)?;
                error.exit()
            }
        };
        check_prompt(&matches)?;
        let arguments: Self = parsing::values(&mut matches)?;
        if arguments.input_format == InputFormat::StreamJson && !arguments.version {
            arguments.check_process_mode()?;
        }
        Ok(arguments)
    }

    fn check_process_mode(&self) -> Result<(), Failure> {
        if self.output_format != Format::StreamJson {
            return Err(Failure::invalid_option("--input-format stream-json needs --output-format stream-json"));
        }
        if let Some(prompt) = self.words.as_ref().or(self.prompt.as_ref()) {
            let message = format!("process mode takes prompts as frames on stdin, not as the argument {prompt:?}");
            return Err(Failure::invalid_option(message));
        }
        Ok(())
    }

    pub fn is_interactive(&self) -> bool {
        let wants_one_answer = self.print || self.prompt.is_some() || self.output_format != Format::Text;
        !wants_one_answer && io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    pub fn verbosity(&self) -> Verbosity {
        match (self.quiet, self.verbose) {
            (true, _) => Verbosity::Errors,
            (_, true) => Verbosity::Progress,
            _ => Verbosity::Warnings,
        }
    }
}

/// A command's name is a prompt only after `-p`.
fn check_prompt(matches: &ArgMatches) -> Result<(), Failure> {
    let is_meant = matches.value_source("print") == Some(ValueSource::CommandLine);
    let word = matches.get_one::<String>("words").filter(|_| !is_meant);
    word.and_then(|word| subcommands::advice_for(word)).map_or(Ok(()), |advice| Err(Failure::invalid_option(advice)))
}
