//! The keeper: this binary, started again to own one command's process tree at a time.
//! It kills the tree when its socket to the agent closes, which `kill -9` of the agent also brings about.

use std::{
    io::{self, IoSliceMut, Read, Write},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    path::PathBuf,
    process::{Command, ExitCode, Stdio},
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::{Errno, FdFlags, fcntl_dupfd_cloexec, fcntl_setfd},
    net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg},
    process::{Pid, getpid, set_child_subreaper, setsid},
};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use super::{
    link::{self, HEADER_BYTES, Launch, PIPE_COUNT, Report, SIDE_CHANNEL_FD},
    tree,
};

/// The `argv[0]` that selects this role.
pub const NAME: &str = "helmline-keeper";

pub fn main() -> ExitCode {
    std::env::args().skip(1).filter_map(|limit| limit.parse().ok()).for_each(super::host::set_descriptor_limit);
    let Ok(keeper) = Keeper::new() else { return ExitCode::FAILURE };
    while keeper.serve_one_launch().is_ok() {}
    tree::kill_descendants();
    ExitCode::SUCCESS
}

struct Keeper {
    agent: UnixStream,
    child_ended: UnixStream,
    told_to_stop: UnixStream,
}

/// Why a wait ended.
enum Wake {
    Agent,
    Child,
}

impl Keeper {
    fn new() -> io::Result<Self> {
        // In a session of its own it outlives a signal to the agent's group, and commands get no terminal.
        setsid()?;
        set_child_subreaper(Some(getpid()))?;
        Ok(Self {
            agent: io::stdin().as_fd().try_clone_to_owned()?.into(),
            child_ended: signal_pipe(&[SIGCHLD])?,
            told_to_stop: signal_pipe(&[SIGTERM, SIGINT, SIGHUP])?,
        })
    }

    /// Returns once the launch's whole tree has ended. Any error means that the keeper must end.
    fn serve_one_launch(&self) -> io::Result<()> {
        while matches!(self.wait()?, Wake::Child) {}
        let (launch, pipes) = self.receive()?;
        let pid = match spawn(&launch, pipes) {
            Ok(pid) => pid,
            Err(error) => return self.report(&Report::Failed(format!("cannot start {}: {error}", launch.program))),
        };
        self.report(&Report::Started { pid: pid.as_raw_pid() })?;
        while matches!(self.wait()?, Wake::Child) {
            let mut code = None;
            let alone = !tree::reap(|ended, status| {
                if ended == pid {
                    code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                }
            });
            match code {
                Some(code) => self.report(&Report::Exited { code, alone })?,
                None if alone => self.report(&Report::Empty)?,
                None => {}
            }
            if alone {
                return Ok(());
            }
        }
        Err(io::ErrorKind::ConnectionAborted.into())
    }

    fn wait(&self) -> io::Result<Wake> {
        let mut watched = [&self.told_to_stop, &self.agent, &self.child_ended].map(|fd| PollFd::new(fd, PollFlags::IN));
        while poll(&mut watched, None) == Err(Errno::INTR) {}
        match watched.map(|fd| !fd.revents().is_empty()) {
            [false, true, _] => Ok(Wake::Agent),
            [false, false, true] => (&self.child_ended).read(&mut [0; 256]).map(|_| Wake::Child),
            _ => Err(io::ErrorKind::Interrupted.into()),
        }
    }

    fn receive(&self) -> io::Result<(Launch, [OwnedFd; PIPE_COUNT])> {
        let mut header = [0; HEADER_BYTES];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(PIPE_COUNT))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::WAITALL;
        recvmsg(&self.agent, &mut [IoSliceMut::new(&mut header)], &mut control, flags)?;
        let pipes = match control.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(pipes)) => pipes.collect::<Vec<_>>().try_into().ok(),
            _ => None,
        };
        let pipes = pipes.ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut body = vec![0; link::body_length(header)];
        (&self.agent).read_exact(&mut body)?;
        Ok((link::decode(&body)?, pipes))
    }

    fn report(&self, report: &Report) -> io::Result<()> {
        (&self.agent).write_all(&link::encode(report)?)
    }
}

fn signal_pipe(signals: &[i32]) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    for signal in signals {
        signal_hook::low_level::pipe::register(*signal, writer.try_clone()?)?;
    }
    Ok(reader)
}

fn spawn(launch: &Launch, [stdout, stderr, third]: [OwnedFd; PIPE_COUNT]) -> io::Result<Pid> {
    let (stdin, _side) = if launch.reads_stdin {
        (third.into(), None)
    } else {
        // Left open for the child to inherit: `pre_exec` would make the standard library fork, which is slower.
        let side = fcntl_dupfd_cloexec(third, SIDE_CHANNEL_FD)?;
        fcntl_setfd(&side, FdFlags::empty())?;
        (Stdio::null(), Some(side))
    };
    let mut command = Command::new(locate(launch)?);
    command
        .arg0(&launch.program)
        .args(&launch.args)
        .current_dir(&launch.cwd)
        .env_clear()
        .envs(launch.env.iter().map(|(name, value)| (name, value)))
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr)
        // So that `kill 0` in the command does not reach the keeper.
        .process_group(0);
    let child = match &launch.sandbox {
        Some(sandbox) => sandbox.run(|| command.spawn())?,
        None => command.spawn()?,
    };
    Ok(Pid::from_child(&child))
}

/// A bare name would also make the standard library fork.
fn locate(launch: &Launch) -> io::Result<PathBuf> {
    if launch.program.contains('/') {
        return Ok(PathBuf::from(&launch.cwd).join(&launch.program));
    }
    let search = launch.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, folders)| folders.as_os_str());
    std::env::split_paths(search.unwrap_or("/usr/bin:/bin".as_ref()))
        .map(|folder| folder.join(&launch.program))
        .find(|path| path.is_absolute() && path.is_file())
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is not on the PATH"))
}
