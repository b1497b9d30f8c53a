//! Reading a child's output.

use std::{io, os::fd::OwnedFd, task::Poll};

use tokio::{io::ReadBuf, net::unix::pipe::Receiver};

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
}

impl Pipes {
    /// Also returns the child's ends, which block.
    pub(super) fn new() -> io::Result<(Self, [OwnedFd; PIPE_COUNT])> {
        let mut open = Vec::with_capacity(PIPE_COUNT);
        let mut add = |stream: Stream| -> io::Result<OwnedFd> {
            let (reader, writer) = io::pipe()?;
            rustix::io::ioctl_fionbio(&reader, true)?;
            open.push((stream, Receiver::from_owned_fd_unchecked(reader.into())?));
            Ok(writer.into())
        };
        let ends = [add(Stream::Stdout)?, add(Stream::Stderr)?, add(Stream::Side)?];
        Ok((Self { open, buffer: Vec::with_capacity(CHUNK_BYTES) }, ends))
    }

    /// Waits for output and passes on one chunk from each pipe that has some. Once all are closed it waits for ever.
    /// Cancel safe.
    pub async fn read(&mut self, take: &mut impl FnMut(Stream, &[u8])) {
        std::future::poll_fn(|task| {
            let mut outcome = Poll::Pending;
            self.open.retain_mut(|(stream, pipe)| {
                let mut chunk = ReadBuf::uninit(self.buffer.spare_capacity_mut());
                if tokio::io::AsyncRead::poll_read(std::pin::Pin::new(pipe), task, &mut chunk).is_pending() {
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
