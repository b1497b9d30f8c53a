//! The terminal on stdin and stdout: its mode, its size and its keys.

use std::{
    io::{self, Read},
    os::fd::AsFd,
    time::Duration,
};

use rustix::{
    process::{Signal, kill_current_process_group},
    termios::{InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetwinsize, tcsetattr},
};
use tokio::{
    net::unix::pipe::Receiver,
    signal::unix::{SignalKind, signal},
};

use super::host::{Blocking, stdin_is_ready_within};

/// While this lives, each key arrives at once, is not echoed and sends no signal.
pub struct Tty {
    /// Only says when keys have come. The descriptor is shared with the user's shell, so it stays blocking.
    stdin: Receiver,
    original: Termios,
}

impl Tty {
    pub fn take() -> io::Result<Self> {
        let stdin = Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?)?;
        let tty = Self { original: tcgetattr(&stdin)?, stdin };
        tty.retake()?;
        Ok(tty)
    }

    /// After `release`.
    pub fn retake(&self) -> io::Result<()> {
        let mut mode = self.original.clone();
        mode.local_modes -= LocalModes::ECHO | LocalModes::ICANON | LocalModes::IEXTEN | LocalModes::ISIG;
        mode.input_modes -= InputModes::ICRNL;
        mode.special_codes[SpecialCodeIndex::VMIN] = 1;
        mode.special_codes[SpecialCodeIndex::VTIME] = 0;
        Ok(tcsetattr(&self.stdin, OptionalActions::Now, &mode)?)
    }

    /// Puts back the mode that the terminal had.
    pub fn release(&self) {
        // After a hang-up there is nothing to put back.
        let _ = tcsetattr(&self.stdin, OptionalActions::Now, &self.original);
    }

    /// What Ctrl-Z does. It returns when the job goes on.
    pub fn suspend(&self) -> io::Result<()> {
        self.release();
        kill_current_process_group(Signal::TSTP)?;
        self.retake()
    }

    /// 0 once the terminal has gone. Cancel safe.
    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.stdin.readable().await?;
            let read = || match stdin_is_ready_within(Duration::ZERO) {
                true => Blocking(io::stdin()).read(buffer),
                false => Err(io::ErrorKind::WouldBlock.into()),
            };
            match self.stdin.try_io(read) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
        }
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        self.release();
    }
}

/// Columns and rows.
pub fn size() -> (usize, usize) {
    let known = tcgetwinsize(io::stdout()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
    known.map_or((80, 24), |size| (size.ws_col.into(), size.ws_row.into()))
}

/// Ready at SIGHUP or SIGQUIT, which no longer end the process by themselves.
pub fn hang_up() -> io::Result<impl Future<Output = ()>> {
    let (mut hang_up, mut quit) = (signal(SignalKind::hangup())?, signal(SignalKind::quit())?);
    Ok(async move {
        tokio::select! {
            _ = hang_up.recv() => {}
            _ = quit.recv() => {}
        }
    })
}
