//! The prompt of a one-shot run, from the arguments and stdin.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use super::{Arguments, console::say};
use crate::{
    process::host::{self, Blocking},
    protocol::Failure,
    support::text,
};

const MAX_STDIN_BYTES: usize = 64 << 20;
/// CI systems often leave stdin open and never write to it.
const WAIT_WITH_ARGUMENT: Duration = Duration::from_secs(3);
const WAIT_WITHOUT_ARGUMENT: Duration = Duration::from_secs(30);

pub(super) fn gather(arguments: &Arguments) -> Result<String, Failure> {
    let given = arguments.prompt.as_deref().or(arguments.words.as_deref());
    let missing =
        |why: &str| Failure::invalid_option(format!("no prompt: {why}. Try: helmline -p \"fix the failing test\""));
    let has_default = given.is_none() && arguments.session.options().pipeline.is_some();
    let piped = match given {
        Some("-") => read_stdin()?,
        _ if io::stdin().is_terminal() => String::new(),
        _ if (given.is_some() || has_default) && !host::stdin_is_ready_within(WAIT_WITH_ARGUMENT) => {
            // Even with --quiet, since a slow producer's output is lost.
            say("nothing came on stdin in 3 s, so it is ignored; add </dev/null to skip this wait");
            String::new()
        }
        None if !host::stdin_is_ready_within(WAIT_WITHOUT_ARGUMENT) => {
            return Err(missing("nothing came on stdin in 30 s, and only --prompt - waits longer"));
        }
        _ => read_stdin()?,
    };
    let parts = [given.filter(|given| *given != "-").unwrap_or_default(), &piped];
    let prompt = parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n");
    let resumes = arguments.session.options().resume.is_some() || arguments.session.options().r#continue == Some(true);
    match (prompt.is_empty(), has_default) {
        (false, _) => Ok(prompt),
        (_, true) => Ok(if resumes { "continue" } else { "Run the pipeline." }.into()),
        _ => Err(missing("give one as an argument or on stdin")),
    }
}

fn read_stdin() -> Result<String, Failure> {
    let bytes = text::read_at_most(Blocking(io::stdin()), MAX_STDIN_BYTES);
    Ok(text::decode(&bytes.map_err(|error| Failure::invalid_option(format!("cannot read stdin: {error}")))?)
        .into_owned())
}
