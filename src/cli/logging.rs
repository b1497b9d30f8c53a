//! Debug logs. They go to stderr or a file, and only when asked for.

use std::{io, path::Path};

use tracing_subscriber::{filter::Targets, fmt::writer::BoxMakeWriter, prelude::*};

use crate::{process::files, protocol::Failure};

const DEFAULT_FILTER: &str = "helmline=debug";

pub(super) fn start(filter: Option<&str>, file: Option<&Path>) -> Result<(), Failure> {
    let filter = match filter.filter(|filter| !matches!(*filter, "0" | "false")) {
        None if file.is_none() => return Ok(()),
        None | Some("" | "1" | "true") => DEFAULT_FILTER,
        Some(filter) => filter,
    };
    let filter: Targets =
        filter.parse().map_err(|error| Failure::invalid_option(format!("--debug={filter}: {error}")))?;
    let writer = match file {
        None => BoxMakeWriter::new(io::stderr),
        Some(path) => {
            BoxMakeWriter::new(files::private_file().create(true).append(true).open(path).map_err(|error| {
                Failure::invalid_option(format!("cannot open --debug-file {}: {error}", path.display()))
            })?)
        }
    };
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(writer)).with(filter).init();
    Ok(())
}
