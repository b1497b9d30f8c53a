//! Debug logs. They go to stderr or a file, and only when asked for.

use std::{io, path::Path};

use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::{process::files, protocol::Failure};

const DEFAULT_FILTER: &str = "helmline=debug";
const WAITING_LINES: usize = 10_000;

/// Dropping the guard writes what is left.
pub(super) fn start(filter: Option<&str>, file: Option<&Path>) -> Result<Option<WorkerGuard>, Failure> {
    let filter = match filter.filter(|filter| !matches!(*filter, "0" | "false")) {
        None if file.is_none() => return Ok(None),
        None | Some("" | "1" | "true") => DEFAULT_FILTER,
        Some(filter) => filter,
    };
    let filter: Targets =
        filter.parse().map_err(|error| Failure::invalid_option(format!("--debug={filter}: {error}")))?;
    let destination: Box<dyn io::Write + Send> = match file {
        None => Box::new(io::stderr()),
        Some(path) => Box::new(files::private_file().create(true).append(true).open(path).map_err(|error| {
            Failure::invalid_option(format!("cannot open --debug-file {}: {error}", path.display()))
        })?),
    };
    // Lines are dropped if nobody reads them, so that a full pipe cannot stop the agent.
    let (writer, guard) = NonBlockingBuilder::default().buffered_lines_limit(WAITING_LINES).finish(destination);
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(writer)).with(filter).init();
    Ok(Some(guard))
}
