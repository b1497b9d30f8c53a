//! What ends a process from outside: a signal, or a host that has gone.

use std::{io, time::Duration};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{exit, output::Output};
use crate::{
    process::host::{self, StopSignals},
    protocol::{ErrorCode, Failure},
};

/// Time to settle prompts and write their results. Keepers end their trees even if it runs out.
const GRACE: Duration = Duration::from_millis(2500);

pub(super) struct Stop {
    signals: StopSignals,
    host_gone: CancellationToken,
    /// The exit code and the deadline, once a stop has come.
    stopping: Option<(u8, Instant)>,
}

/// What `Stop::next` asks of the front end.
pub(super) enum Order {
    /// End every session with this failure.
    Settle(Failure),
    Leave,
}

impl Stop {
    pub fn watch(stdout: &Output) -> io::Result<Self> {
        let host_gone = stdout.broken.child_token();
        let notify = host_gone.clone();
        std::thread::Builder::new().name("host".into()).spawn(move || {
            host::wait_until_stdout_closes();
            notify.cancel();
        })?;
        Ok(Self { signals: StopSignals::listen()?, host_gone, stopping: None })
    }

    /// Cancel safe.
    pub async fn next(&mut self) -> Order {
        if let Some((_, deadline)) = self.stopping {
            tokio::time::sleep_until(deadline).await;
            return Order::Leave;
        }
        let (code, reason) = tokio::select! {
            () = self.signals.received() => (exit::SIGNAL, "the process was told to stop"),
            () = self.host_gone.cancelled() => (exit::FAILURE, "the host closed stdout"),
        };
        self.stopping = Some((code, Instant::now() + GRACE));
        Order::Settle(Failure::new(ErrorCode::Terminated, reason))
    }

    /// Waits for a slow reader, unless a stop cuts that short. Returns `code`, or the one that says what went wrong.
    pub async fn finish(mut self, stdout: &Output, stderr: Option<&Output>, code: u8) -> u8 {
        let flush = async || {
            if let Some(stderr) = stderr {
                stderr.flush().await;
            }
            stdout.flush().await
        };
        loop {
            tokio::select! {
                biased;
                written = flush() => {
                    // A host that has read all and then hangs up has lost nothing.
                    let signal = self.stopping.map(|(code, _)| code).filter(|code| *code == exit::SIGNAL);
                    return signal.unwrap_or(if written { code } else { exit::FAILURE });
                }
                order = self.next() => if let (Order::Leave, Some((code, _))) = (order, self.stopping) {
                    return code;
                }
            }
        }
    }
}
