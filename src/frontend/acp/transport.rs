//! Stdin and stdout as the connection's lines. Its own queues have no limit, so the limits are kept here.

use std::{io, sync::Arc};

use agent_client_protocol::{Agent, ConnectTo, Error, ErrorCode, Lines, RawJsonRpcId, RawJsonRpcMessage};
use futures_util::{sink, stream};
use serde::{Serialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::{
    frontend::{
        lines,
        output::{Backlog, Output},
    },
    protocol::Failure,
    support::json,
};

/// Stdin is read until the editor has left this much unread.
const MAX_BACKLOG_BYTES: usize = 64 << 20;

/// Also returns the count of what the editor has still to read.
pub(super) fn on_stdio(stdout: &Output) -> io::Result<(impl ConnectTo<Agent> + use<>, Arc<Backlog>)> {
    let writer = Writer { stdout: stdout.clone(), backlog: Arc::default() };
    let backlog = writer.backlog.clone();
    let incoming = stream::unfold((lines::read_stdin(checked)?, writer.clone()), |(mut lines, writer)| async move {
        loop {
            writer.backlog.below(MAX_BACKLOG_BYTES).await;
            match lines.recv().await? {
                Ok(line) => return Some((Ok(line), (lines, writer))),
                Err(error) => writer.write(&RawJsonRpcMessage::response(RawJsonRpcId::Null, Err(error))),
            }
        }
    });
    let outgoing = sink::unfold(writer, |writer, line: String| async move {
        writer.write(&RawValue::from_string(line)?);
        Ok::<_, io::Error>(writer)
    });
    Ok((Lines::new(outgoing, incoming), backlog))
}

#[derive(Clone)]
struct Writer {
    stdout: Output,
    backlog: Arc<Backlog>,
}

impl Writer {
    fn write(&self, message: &impl Serialize) {
        let line = json::line(message);
        self.stdout.write(line, &self.backlog);
    }
}

/// The crate's own error for a line that is no JSON names no cause, and quotes the whole line.
fn checked(line: Result<&str, Failure>) -> Result<String, Error> {
    let unreadable = |message| Error::new(ErrorCode::PARSE_ERROR, message);
    let line = json::without_lone_surrogates(line.map_err(|failure| unreadable(failure.message))?);
    serde_json::from_str::<IgnoredAny>(&line)
        .map_err(|error| unreadable(format!("the line is not valid JSON: {error}")))?;
    Ok(line.into_owned())
}
