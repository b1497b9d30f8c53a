//! This process, and the one that started it.

use std::{
    io::{self, Read, Write},
    os::fd::{AsFd, BorrowedFd},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{Errno, ReadWriteFlags},
    process::{DumpableBehavior, Resource, Rlimit, getrlimit, set_dumpable_behavior, setrlimit},
};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Stops the user's other processes, our commands among them, from reading keys out of `/proc`.
pub fn guard_memory() {
    if let Err(error) = set_dumpable_behavior(DumpableBehavior::NotDumpable) {
        tracing::warn!(%error, "cannot make the process private");
    }
}

/// Runs `command` in place of this process. It returns only if that fails.
pub fn replace_process(command: &mut std::process::Command) -> io::Error {
    std::os::unix::process::CommandExt::exec(command)
}

/// The soft limit on descriptors as it was before we raised it. Some programs fail with a high one.
pub(super) static INHERITED_DESCRIPTOR_LIMIT: OnceLock<u64> = OnceLock::new();

/// Each open session holds a descriptor.
pub fn raise_descriptor_limit() {
    const WANTED: u64 = 65_536;
    let limit = getrlimit(Resource::Nofile);
    if let Some(inherited) = limit.current.filter(|current| *current < WANTED) {
        INHERITED_DESCRIPTOR_LIMIT.get_or_init(|| inherited);
        set_descriptor_limit(limit.maximum.unwrap_or(WANTED).min(WANTED));
    }
}

pub(super) fn set_descriptor_limit(soft: u64) {
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(soft), ..getrlimit(Resource::Nofile) }) {
        tracing::warn!(%error, "cannot change the limit on descriptors");
    }
}

/// Has the system end a TCP connection whose peer has taken nothing for `limit`.
pub fn drop_when_unread(socket: impl AsFd, limit: Duration) -> io::Result<()> {
    Ok(rustix::net::sockopt::set_tcp_user_timeout(socket, limit.as_millis().try_into().unwrap_or(u32::MAX))?)
}

/// Stdout, stderr or the like, as the system knows it.
pub use std::os::fd::AsFd as Stream;

/// SIGTERM and SIGINT. SIGHUP is left as it was, so that `nohup` works.
pub struct StopSignals([Signal; 2]);

impl StopSignals {
    pub fn listen() -> io::Result<Self> {
        // Ignored, a file size limit makes the write fail and not the process.
        drop(signal(SignalKind::from_raw(signal_hook::consts::SIGXFSZ))?);
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    /// Cancel safe.
    pub async fn received(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

/// Runs `wait`, during which those signals end the process at once with `code`. Nothing is owed to anyone yet.
pub fn exit_on_signal_during<T>(code: u8, wait: impl FnOnce() -> T) -> io::Result<T> {
    let waiting = Arc::new(AtomicBool::new(true));
    for signal in [signal_hook::consts::SIGTERM, signal_hook::consts::SIGINT] {
        signal_hook::flag::register_conditional_shutdown(signal, code.into(), waiting.clone())?;
    }
    let outcome = wait();
    waiting.store(false, Ordering::SeqCst);
    Ok(outcome)
}

/// Blocks until nobody can read stdout any more, which shows without a write. For a file that is never.
pub fn wait_until_stdout_closes() {
    wait_for(rustix::stdio::stdout(), PollFlags::empty(), None);
}

/// Whether stdin has data or has ended, within `limit`.
pub fn stdin_is_ready_within(limit: Duration) -> bool {
    wait_for(rustix::stdio::stdin(), PollFlags::IN, Timespec::try_from(limit).ok())
}

fn wait_for(fd: BorrowedFd<'_>, events: PollFlags, limit: Option<Timespec>) -> bool {
    loop {
        match poll(&mut [PollFd::from_borrowed_fd(fd, events)], limit.as_ref()) {
            Err(Errno::INTR) => {}
            outcome => return outcome != Ok(0),
        }
    }
}

/// Unbuffered stdin or stdout. It blocks even where the host has left the descriptor non-blocking.
pub struct Blocking<T>(pub T);

impl<T: AsFd> Blocking<T> {
    fn retry(&self, event: PollFlags, mut call: impl FnMut(&T) -> Result<usize, Errno>) -> io::Result<usize> {
        loop {
            match call(&self.0) {
                Err(Errno::AGAIN) => drop(wait_for(self.0.as_fd(), event, None)),
                outcome => return Ok(outcome?),
            }
        }
    }
}

impl<T: AsFd> Read for Blocking<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(PollFlags::IN, |fd| rustix::io::read(fd, &mut *buffer))
    }
}

impl<T: AsFd> Write for Blocking<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(PollFlags::OUT, |fd| rustix::io::write(fd, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes as much as fits without waiting. `None` if this kind of file, or this kernel, cannot do that.
pub fn write_without_waiting(destination: BorrowedFd, bytes: &[u8]) -> Option<usize> {
    const AT_ITS_POSITION: u64 = u64::MAX;
    match rustix::io::pwritev2(destination, &[io::IoSlice::new(bytes)], AT_ITS_POSITION, ReadWriteFlags::NOWAIT) {
        Err(Errno::AGAIN) => Some(0),
        outcome => outcome.ok(),
    }
}
