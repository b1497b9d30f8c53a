//! Reading stdin's lines, on a thread of its own: tokio's stdin cannot be cancelled, and would block shutdown.

use std::io::{self, BufRead, BufReader, Read};

use tokio::sync::mpsc;

use crate::{
    process::host::Blocking,
    protocol::{ErrorCode, Failure},
};

const MAX_LINE_BYTES: usize = 64 << 20;
const LINES_AHEAD: usize = 4;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// `parse` gets each line that is not blank, or why it cannot be read. The receiver ends at the end of stdin.
pub(super) fn read_stdin<T: Send + 'static>(parse: fn(Result<&str, Failure>) -> T) -> io::Result<mpsc::Receiver<T>> {
    let (lines, receiver) = mpsc::channel(LINES_AHEAD);
    std::thread::Builder::new().name("input".into()).spawn(move || {
        let mut stdin = BufReader::with_capacity(64 << 10, Blocking(io::stdin()));
        let unreadable = |code, message: String| parse(Err(Failure::new(code, message)));
        loop {
            let line = match next_line(&mut stdin) {
                Ok(Some(bytes)) if bytes.is_empty() => return,
                Ok(Some(bytes)) => {
                    match str::from_utf8(&bytes).map(|text| text.trim_start_matches(BYTE_ORDER_MARK).trim()) {
                        Ok("") => continue,
                        Ok(text) => parse(Ok(text)),
                        Err(error) => unreadable(ErrorCode::InvalidJson, format!("the line is not UTF-8: {error}")),
                    }
                }
                Ok(None) => unreadable(ErrorCode::LineTooLong, "the line is over the limit of 64 MiB".into()),
                Err(error) => {
                    let line = unreadable(ErrorCode::InvalidFrame, format!("cannot read stdin: {error}"));
                    return drop(lines.blocking_send(line));
                }
            };
            if lines.blocking_send(line).is_err() {
                return;
            }
        }
    })?;
    Ok(receiver)
}

/// `None` for a line that is too long, which is skipped. Empty at the end.
fn next_line(stdin: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    stdin.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    if line.len() > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        drop(line);
        return stdin.skip_until(b'\n').map(|_| None);
    }
    Ok(Some(line))
}
