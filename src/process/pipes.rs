//! The pipes to and from a child.

use std::{io, os::fd::OwnedFd, task::Poll};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::unix::pipe::{Receiver, Sender},
};

use super::link::PIPE_COUNT;

/// The size of a pipe, unless the child enlarges it.
const CHUNK_BYTES: usize = 64 << 10;
/// As much as the largest pipe holds.
const MAX_READY_CHUNKS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
    Side,
}

/// Our ends of the pipes that are still open.
pub struct Pipes {
    open: Vec<(Stream, Receiver)>,
    buffer: Vec<u8>,
    stdin: Option<Sender>,
}

impl Pipes {
    /// Also returns the child's ends, which block.
    pub(super) fn new(with_stdin: bool) -> io::Result<(Self, [OwnedFd; PIPE_COUNT])> {
        let mut open = Vec::with_capacity(PIPE_COUNT);
        let mut add = |stream: Stream| -> io::Result<OwnedFd> {
            let (reader, writer) = io::pipe()?;
            rustix::io::ioctl_fionbio(&reader, true)?;
            open.push((stream, Receiver::from_owned_fd_unchecked(reader.into())?));
            Ok(writer.into())
        };
        let (stdout, stderr) = (add(Stream::Stdout)?, add(Stream::Stderr)?);
        let (third, stdin) = if with_stdin {
            let (reader, writer) = io::pipe()?;
            (reader.into(), Some(Sender::from_owned_fd(writer.into())?))
        } else {
            (add(Stream::Side)?, None)
        };
        Ok((Self { open, buffer: Vec::with_capacity(CHUNK_BYTES), stdin }, [stdout, stderr, third]))
    }

    /// Dropping it ends the child's input.
    pub fn take_stdin(&mut self) -> io::Result<impl AsyncWrite + Send + Unpin + use<>> {
        self.stdin.take().ok_or(io::ErrorKind::NotConnected.into())
    }

    pub fn take_stdout(&mut self) -> io::Result<impl AsyncRead + Send + Unpin + use<>> {
        let found = self.open.extract_if(.., |(stream, _)| *stream == Stream::Stdout).next();
        found.map(|(_, pipe)| pipe).ok_or(io::ErrorKind::NotConnected.into())
    }

    /// Waits for output and passes on one chunk from each pipe that has some. Once all are closed it waits for ever.
    /// Cancel safe.
    pub async fn read(&mut self, take: &mut impl FnMut(Stream, &[u8])) {
        std::future::poll_fn(|task| {
            let mut outcome = Poll::Pending;
            self.open.retain_mut(|(stream, pipe)| {
                let mut chunk = ReadBuf::uninit(self.buffer.spare_capacity_mut());
                if AsyncRead::poll_read(std::pin::Pin::new(pipe), task, &mut chunk).is_pending() {
                    return true;
                }
                outcome = Poll::Ready(());
                take(*stream, chunk.filled());
                !chunk.filled().is_empty()
            });
            outcome
        })
        .await;
    }

    /// Passes on what the pipes hold now. A child in the background may keep them open for ever.
    pub fn read_ready(&mut self, take: &mut impl FnMut(Stream, &[u8])) {
        for (stream, pipe) in &self.open {
            for _ in 0..MAX_READY_CHUNKS {
                match rustix::io::read(pipe, self.buffer.spare_capacity_mut()) {
                    Ok((chunk, _)) if !chunk.is_empty() => take(*stream, chunk),
                    _ => break,
                }
            }
        }
    }
}
