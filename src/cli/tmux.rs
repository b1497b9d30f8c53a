//! `--tmux`: the same command line again, in a new tmux session.
//!
//! A pane gets the variables of the tmux server, which may be days old, and anyone can read a command's arguments.
//! So the arguments and the variables, keys among them, cross over in a private file that the pane deletes.

use std::{
    ffi::OsString,
    fs,
    io::{self, Write},
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Arguments, console::say, environment, internal};
use crate::{
    frontend::exit,
    process::host,
    protocol::{Failure, Options},
    session::Shared,
    support::text,
};

/// The first argument of the pane's process, before the file's name.
pub(super) const PANE_FLAG: &str = "--tmux-pane";
const START_LIMIT: Duration = Duration::from_secs(30);
/// These describe the terminal, so the pane keeps its own.
const PANE_VARIABLES: [&str; 7] =
    ["TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "COLUMNS", "LINES"];

#[derive(Serialize, Deserialize)]
struct Handover {
    words: Vec<OsString>,
    cwd: OsString,
    env: Vec<(OsString, OsString)>,
}

pub(super) fn start(
    arguments: &Arguments,
    words: &[OsString],
    options: Options,
    shared: &Shared,
) -> Result<u8, Failure> {
    if !arguments.is_interactive() {
        return Err(Failure::invalid_option(
            "--tmux is for a terminal: with -p, a format or a pipe, the answer would be lost",
        ));
    }
    let mut config = arguments.place.config_here(&options, &shared.env)?;
    shared.store(&mut config)?;
    let env = environment::without_credentials(&shared.env, &config);
    let tmux = |words: &[&str]| {
        let mut command = Command::new("tmux");
        command.env_clear().envs(env.iter().cloned()).args(words);
        command
    };
    let name = format!("helmline-{}", &Uuid::new_v4().simple().to_string()[..6]);
    let file = write_handover(words).map_err(internal)?;
    let mut create = tmux(&["new-session", "-d", "-s", &name]);
    create.arg(std::env::current_exe().map_err(internal)?).arg(PANE_FLAG).arg(file.path());
    // After an error the pane stays, so that the message can be read.
    let created = create.args([";", "set-option", "-w", "-t", &name, "remain-on-exit", "failed"]).output();
    let created = created.map_err(|error| Failure::invalid_option(format!("--tmux cannot start tmux: {error}")))?;
    let deadline = Instant::now() + START_LIMIT;
    while file.path().exists() {
        if !created.status.success() || Instant::now() > deadline {
            let words = text::decode(&created.stderr);
            return Err(Failure::invalid_option(format!(
                "tmux, 3.2 or later, did not start helmline. {}",
                words.trim()
            )));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let enter = if shared.env.get("TMUX").is_some() { "switch-client" } else { "attach-session" };
    let entered = tmux(&[enter, "-t", &name]).status().map_err(internal)?;
    if tmux(&["has-session", "-t", &name]).output().is_ok_and(|output| output.status.success()) {
        say(&format!("it runs in tmux; to see it: tmux attach -t {name}"));
    }
    Ok(if entered.success() { exit::SUCCESS } else { exit::FAILURE })
}

fn write_handover(words: &[OsString]) -> io::Result<tempfile::NamedTempFile> {
    let handover = Handover {
        words: words.iter().skip(1).cloned().collect(),
        cwd: std::env::current_dir()?.into(),
        env: std::env::vars_os().filter(|(name, _)| !is_the_panes(name)).collect(),
    };
    let mut file = tempfile::Builder::new().prefix("helmline-tmux-").tempfile()?;
    file.write_all(&postcard::to_stdvec(&handover).map_err(io::Error::other)?)?;
    Ok(file)
}

/// In the pane: becomes the process that the user asked for.
pub(super) fn take_over(words: &[OsString]) -> Result<u8, Failure> {
    let run = |file: &Path| {
        let Handover { words, cwd, env } = postcard::from_bytes(&fs::read(file)?).map_err(io::Error::other)?;
        fs::remove_file(file)?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--inside-tmux").args(words).current_dir(cwd).env_clear().envs(env);
        Err(host::replace_process(command.envs(std::env::vars_os().filter(|(name, _)| is_the_panes(name)))))
    };
    let file = words.first().ok_or_else(|| Failure::invalid_option("only --tmux passes this flag"))?;
    run(file.as_ref()).map_err(internal)
}

fn is_the_panes(name: &OsString) -> bool {
    PANE_VARIABLES.iter().any(|own| name == own)
}
