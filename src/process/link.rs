//! What the agent and a keeper say to each other over their socket. Closing it tells the keeper to kill its tree.

use std::{ffi::OsString, io};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The descriptor on which a program finds its third pipe.
pub const SIDE_CHANNEL_FD: i32 = 199;

/// Sent with a launch: stdout, stderr, and the side channel or stdin.
pub(super) const PIPE_COUNT: usize = 3;

pub(super) const HEADER_BYTES: usize = size_of::<u32>();

/// A program to run. It has no terminal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    /// Looked up in the launch's own `PATH`.
    pub program: String,
    pub args: Vec<String>,
    pub cwd: OsString,
    /// The whole environment.
    pub env: Vec<(OsString, OsString)>,
    pub sandbox: Option<super::Sandbox>,
    /// It gets a pipe as stdin, in place of the side channel. Otherwise its stdin is empty.
    pub reads_stdin: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Report {
    Started {
        pid: i32,
    },
    Failed(String),
    /// The program ended. Unless it was `alone`, its descendants still run.
    Exited {
        code: i32,
        alone: bool,
    },
    /// The last of those descendants ended.
    Empty,
}

/// The message, after a header that holds its length.
pub(super) fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = postcard::to_extend(message, vec![0; HEADER_BYTES]).map_err(io::Error::other)?;
    let length = u32::try_from(bytes.len() - HEADER_BYTES).map_err(io::Error::other)?;
    bytes[..HEADER_BYTES].copy_from_slice(&length.to_ne_bytes());
    Ok(bytes)
}

pub(super) fn body_length(header: [u8; HEADER_BYTES]) -> usize {
    u32::from_ne_bytes(header) as usize
}

pub(super) fn decode<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    postcard::from_bytes(body).map_err(io::Error::other)
}
