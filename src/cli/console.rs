//! What the command line itself writes, outside any front end.

use std::io::{self, Write};

use super::internal;
use crate::{
    frontend::{exit, terminal},
    protocol::Failure,
};

pub(super) fn print(text: &str) -> Result<u8, Failure> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(internal(error)),
        _ => Ok(exit::SUCCESS),
    }
}

pub(super) fn say(message: &str) {
    let lines: Vec<String> = message.lines().map(printable).collect();
    // With stderr closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "helmline: {}", lines.join("\n"));
}

/// Aligned columns, a line for each row.
pub(super) fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| printable(&cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(60));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

/// One line that cannot steer a terminal, since names and descriptions may come from any repository.
pub(super) fn printable(text: &str) -> String {
    terminal::visible(&text.replace(['\n', '\r', '\t'], " ")).into()
}
