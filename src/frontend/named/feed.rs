//! An agent's frames, for those who read along. A reader that is slow holds the turn up for a while, and is then cut off.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use crate::{
    protocol::{ErrorCode, Failure, OutputFrame},
    support::json,
};

/// A turn waits while a reader has this much still to read, but no longer than `PATIENCE` at a time.
const BACKLOG_BYTES: usize = 256 << 10;
const PATIENCE: Duration = Duration::from_secs(5);
/// For the few frames that come without waiting.
const MAX_BATCHES: usize = 4096;

#[derive(Default)]
pub(super) struct Feed {
    outlets: Mutex<Vec<Outlet>>,
}

struct Outlet {
    batches: mpsc::Sender<Arc<str>>,
    backlog: watch::Sender<usize>,
    ends_with_turn: bool,
}

pub struct Reader {
    batches: mpsc::Receiver<Arc<str>>,
    backlog: watch::Sender<usize>,
    /// A feed lasts while it has a reader, whether or not its agent is open.
    _feed: Arc<Feed>,
}

impl Reader {
    /// Frames as lines of JSON, until the reader is cut off or what it follows has ended.
    pub async fn next(&mut self) -> Option<Arc<str>> {
        let lines = self.batches.recv().await?;
        self.backlog.send_modify(|bytes| *bytes -= lines.len());
        Some(lines)
    }
}

impl Feed {
    pub fn reader(self: &Arc<Self>, ends_with_turn: bool) -> Reader {
        let ((sender, batches), backlog) = (mpsc::channel(MAX_BATCHES), watch::Sender::new(0));
        let mut outlets = self.outlets.lock();
        outlets.retain(|outlet| !outlet.batches.is_closed());
        outlets.push(Outlet { batches: sender, backlog: backlog.clone(), ends_with_turn });
        Reader { batches, backlog, _feed: self.clone() }
    }

    pub fn send(&self, frames: &[OutputFrame]) {
        let mut outlets = self.outlets.lock();
        if !outlets.is_empty() && !frames.is_empty() {
            let lines = encode(frames);
            outlets.retain(|outlet| outlet.push(&lines));
        }
    }

    pub fn end_turn(&self) {
        self.outlets.lock().retain(|outlet| !outlet.ends_with_turn);
    }

    pub fn end(&self) {
        self.outlets.lock().clear();
    }

    pub async fn ready(&self) {
        let is_behind = |outlet: &&Outlet| *outlet.backlog.borrow() >= BACKLOG_BYTES;
        let catch_up = |outlet: &Outlet| self.catch_up(outlet.batches.clone(), outlet.backlog.subscribe());
        let waits: Vec<_> = self.outlets.lock().iter().filter(is_behind).map(catch_up).collect();
        join_all(waits).await;
    }

    async fn catch_up(&self, batches: mpsc::Sender<Arc<str>>, mut backlog: watch::Receiver<usize>) {
        tokio::select! {
            _ = backlog.wait_for(|bytes| *bytes < BACKLOG_BYTES) => return,
            () = batches.closed() => return,
            () = tokio::time::sleep(PATIENCE) => {}
        }
        let error = Failure::new(ErrorCode::QueueFull, "this stream was read too slowly, so it gets no more frames");
        let notice = encode(&[OutputFrame::Error { request_id: None, error }]);
        for outlet in self.outlets.lock().extract_if(.., |outlet| outlet.batches.same_channel(&batches)) {
            outlet.push(&notice);
        }
    }
}

impl Outlet {
    /// False if the reader has gone, or has no room.
    fn push(&self, lines: &Arc<str>) -> bool {
        self.backlog.send_modify(|bytes| *bytes += lines.len());
        self.batches.try_send(lines.clone()).is_ok()
    }
}

fn encode(frames: &[OutputFrame]) -> Arc<str> {
    let mut lines = Vec::with_capacity(1024);
    frames.iter().for_each(|frame| json::write_line(&mut lines, frame));
    String::from_utf8_lossy(&lines).into()
}
