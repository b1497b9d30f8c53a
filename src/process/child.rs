//! The agent's side of the keepers: starting a program, waiting for it, and ending its tree.

use std::{
    io::{self, IoSlice},
    mem::MaybeUninit,
    os::fd::{AsFd, OwnedFd},
    process::Stdio,
    time::Duration,
};

use parking_lot::Mutex;
use rustix::{
    net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg},
    process::{Pid, Signal, kill_process_group},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, Interest},
    net::UnixStream,
};

use super::{
    Pipes, host, keeper,
    link::{self, Launch, PIPE_COUNT, Report},
    tree,
};

const MAX_IDLE_KEEPERS: usize = 4;

/// Idle keepers, shared by all sessions. Reusing one is about a millisecond faster than starting one.
#[derive(Default)]
pub struct Keepers {
    idle: Mutex<Vec<Keeper>>,
}

struct Keeper {
    socket: UnixStream,
    received: Vec<u8>,
    /// Held so that tokio reaps the process after it is dropped.
    _process: tokio::process::Child,
}

/// A program and all its descendants. Dropping it ends them.
pub struct Child {
    keeper: Keeper,
    group: Option<Pid>,
    /// Nothing of the tree is left.
    empty: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Exit {
    /// 128 plus the signal, if one ended it.
    pub code: i32,
    pub left_descendants: bool,
}

impl Keepers {
    pub async fn spawn(&self, launch: &Launch) -> io::Result<(Child, Pipes)> {
        let ((pipes, ends), message) = (Pipes::new(launch.reads_stdin)?, link::encode(launch)?);
        let keeper = loop {
            let reused = self.idle.lock().pop();
            let is_new = reused.is_none();
            let mut keeper = reused.map_or_else(Keeper::start, Ok)?;
            match keeper.send(&message, &ends).await {
                Ok(()) => break keeper,
                Err(error) if is_new => return Err(error),
                Err(error) => tracing::debug!(%error, "an idle keeper had gone"),
            }
        };
        Ok((Child { keeper, group: None, empty: false }, pipes))
    }

    /// Ends what is left of `child`'s tree and waits for that, or takes its keeper back if nothing is left.
    pub async fn release(&self, mut child: Child) {
        if child.empty {
            let mut idle = self.idle.lock();
            if idle.len() < MAX_IDLE_KEEPERS {
                idle.push(child.keeper);
            }
            return;
        }
        // The keeper kills the tree when its socket closes, and then closes its own end by exiting.
        let _ = child.keeper.socket.shutdown().await;
        let gone = async { while child.keeper.report().await.is_ok() {} };
        let _ = tokio::time::timeout(tree::KILL_LIMIT + Duration::from_millis(200), gone).await;
    }
}

impl Child {
    /// Waits for the program itself. Cancel safe.
    pub async fn exit(&mut self) -> io::Result<Exit> {
        loop {
            if let Report::Exited { code, alone } = self.next_report().await? {
                return Ok(Exit { code, left_descendants: !alone });
            }
        }
    }

    /// Whether nothing of the tree is left.
    pub fn is_empty(&self) -> bool {
        self.empty
    }

    /// Waits until the descendants have ended too. Cancel safe.
    pub async fn emptied(&mut self) {
        while !self.empty && self.next_report().await.is_ok() {}
    }

    async fn next_report(&mut self) -> io::Result<Report> {
        let report = self.keeper.report().await.map_err(|error| {
            // With its keeper dead, the process group is all that we still know of the tree.
            let _ = self.group.take().map(|group| kill_process_group(group, Signal::KILL));
            io::Error::other(format!("the process that supervised the command was killed ({error})"))
        })?;
        match &report {
            Report::Started { pid } => self.group = Pid::from_raw(*pid),
            Report::Exited { alone, .. } => self.empty = *alone,
            Report::Empty => self.empty = true,
            Report::Failed(reason) => {
                self.empty = true;
                return Err(io::Error::other(reason.clone()));
            }
        }
        Ok(report)
    }
}

impl Keeper {
    fn start() -> io::Result<Self> {
        let (socket, theirs) = std::os::unix::net::UnixStream::pair()?;
        // This path still works after an upgrade has replaced the binary on disk.
        let process = tokio::process::Command::new("/proc/self/exe")
            .arg0(keeper::NAME)
            .args(host::INHERITED_DESCRIPTOR_LIMIT.get().map(u64::to_string))
            .env_clear()
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket: UnixStream::from_std(socket)?, received: Vec::new(), _process: process })
    }

    async fn send(&mut self, message: &[u8], pipes: &[OwnedFd; PIPE_COUNT]) -> io::Result<()> {
        let pipes = pipes.each_ref().map(AsFd::as_fd);
        let send_start = || {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(PIPE_COUNT))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            control.push(SendAncillaryMessage::ScmRights(&pipes));
            Ok(sendmsg(&self.socket, &[IoSlice::new(message)], &mut control, SendFlags::NOSIGNAL)?)
        };
        let sent = self.socket.async_io(Interest::WRITABLE, send_start).await?;
        self.socket.write_all(&message[sent..]).await
    }

    /// Cancel safe.
    async fn report(&mut self) -> io::Result<Report> {
        loop {
            if let Some((header, rest)) = self.received.split_first_chunk()
                && let Some(body) = rest.get(..link::body_length(*header))
            {
                let (report, length) = (link::decode(body), header.len() + body.len());
                self.received.drain(..length);
                return report;
            }
            if self.socket.read_buf(&mut self.received).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }
}
