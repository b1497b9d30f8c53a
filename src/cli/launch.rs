//! A run with no subcommand: choosing the mode, and starting its front end.

use std::ffi::OsString;

use super::{
    arguments::{Arguments, InputFormat},
    console::{self, say},
    frame_flags, internal, on_runtime, place, prompt, tmux,
};
use crate::{
    config::Config,
    frontend::{
        exit,
        print::{self, Format, Look},
        repl, stdio, terminal,
    },
    process::host,
    protocol::{Failure, Options, PermissionMode},
    session::{Parts, Shared},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Mode {
    Process,
    Repl,
    OneShot,
}

impl Mode {
    fn of(arguments: &Arguments) -> Self {
        match arguments.input_format {
            InputFormat::StreamJson => Self::Process,
            InputFormat::Text if arguments.is_interactive() => Self::Repl,
            InputFormat::Text => Self::OneShot,
        }
    }
}

pub(super) fn run(words: &[OsString]) -> Result<u8, Failure> {
    let arguments = Arguments::read(words)?;
    if arguments.version {
        return console::print(&format!("{} (helmline)\n", crate::VERSION));
    }
    arguments.session.run(|options, shared| {
        if arguments.tmux && !arguments.inside_tmux {
            return tmux::start(&arguments, words, options, &shared);
        }
        let mode = Mode::of(&arguments);
        if mode != Mode::Repl && options.resume.as_deref() == Some("") {
            return Err(Failure::invalid_option("--resume needs a session's id or name; only the REPL has a picker"));
        }
        let is_silent = arguments.quiet || mode == Mode::Process;
        place::run_there(&arguments.place, options, &shared.env.clone(), is_silent, |options| match mode {
            Mode::Process => process(options, shared),
            Mode::Repl => converse(&arguments, options, shared),
            Mode::OneShot => one_shot(&arguments, options, &shared),
        })
    })
}

fn process(options: Options, shared: Shared) -> Result<u8, Failure> {
    let config = Config::resolve(options.clone(), &shared.env)?;
    Parts::check(config.clone(), &shared)?;
    on_runtime(stdio::run(options, config, shared))
}

fn converse(arguments: &Arguments, options: Options, shared: Shared) -> Result<u8, Failure> {
    parts_without_host(arguments, options.clone(), &shared)?;
    let look = look(arguments, &shared);
    on_runtime(repl::run(options, shared, arguments.words.clone(), look))
}

fn one_shot(arguments: &Arguments, mut options: Options, shared: &Shared) -> Result<u8, Failure> {
    // Nobody is there to edit the plan.
    options.plan_no_edit = options.plan_no_edit.or(options.planner);
    let parts = parts_without_host(arguments, options, shared)?;
    let plan = parts.config.pipeline.iter().filter(|config| !config.is_dry_run).flat_map(|config| &config.plan);
    if !parts.config.start.persist && plan.flat_map(|plan| &plan.steps).any(|step| step.confirm) {
        return Err(Failure::invalid_option(
            "the pipeline stops for a yes, which only a stored session can take later",
        ));
    }
    let prompt = host::exit_on_signal_during(exit::SIGNAL, || prompt::gather(arguments)).map_err(internal)??;
    on_runtime(print::run(parts, prompt, arguments.output_format, look(arguments, shared)))
}

fn look(arguments: &Arguments, shared: &Shared) -> Look {
    Look {
        verbosity: arguments.verbosity(),
        color: arguments.session.allows_color() && terminal::wants_color(&shared.env),
    }
}

/// For a session with no program at the other end, which some options need.
fn parts_without_host(arguments: &Arguments, options: Options, shared: &Shared) -> Result<Parts, Failure> {
    let approves = options.allowed_tools.is_some();
    let parts = Parts::assemble(options, shared)?;
    let permissions = &parts.config.permissions;
    if permissions.mode == PermissionMode::BypassPermissions && approves && !arguments.quiet {
        say("--allowed-tools does not restrict, and in bypassPermissions every tool runs; to restrict, use --tools");
    }
    if let Some(flag) = frame_flags::first_given(arguments.session.options())
        && arguments.output_format != Format::StreamJson
    {
        return Err(Failure::invalid_option(format!("{flag} needs --output-format stream-json")));
    }
    if permissions.ask_host {
        return Err(Failure::invalid_option("--permission-prompt-tool stdio needs --input-format stream-json"));
    }
    Ok(parts)
}
