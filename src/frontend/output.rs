//! The one writer of stdout. It has its own thread, so that a full pipe blocks nothing else.

use std::{
    io::{self, Write},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// Chunks that are waiting go out in one write, up to this size.
const MAX_WRITE_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(super) struct Output {
    chunks: mpsc::Sender<Chunk>,
    total: Arc<Backlog>,
    /// Fires when nobody can read the output any more. Later chunks are dropped.
    pub broken: CancellationToken,
}

struct Chunk {
    bytes: Vec<u8>,
    /// Its source's, and the total.
    backlogs: [Arc<Backlog>; 2],
}

/// The bytes that one source has queued. A source that waits for `below` cannot crowd out another.
#[derive(Default)]
pub(super) struct Backlog {
    bytes: AtomicUsize,
    shrunk: Notify,
}

impl Backlog {
    pub async fn below(&self, limit: usize) {
        while self.bytes.load(Ordering::Acquire) >= limit {
            let shrunk = self.shrunk.notified();
            if self.bytes.load(Ordering::Acquire) >= limit {
                shrunk.await;
            }
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        for backlog in &self.backlogs {
            backlog.bytes.fetch_sub(self.bytes.len(), Ordering::AcqRel);
            backlog.shrunk.notify_waiters();
        }
    }
}

impl Output {
    pub fn start(destination: impl Write + Send + 'static) -> io::Result<Self> {
        let (chunks, queue) = mpsc::channel();
        let broken = CancellationToken::new();
        let on_error = broken.clone();
        std::thread::Builder::new().name("output".into()).spawn(move || {
            if let Err(error) = write_all(&queue, destination, &on_error) {
                tracing::debug!(%error, "the output is closed");
                queue.iter().for_each(drop);
            }
        })?;
        Ok(Self { chunks, total: Arc::default(), broken })
    }

    /// Queues whole lines, without waiting.
    pub fn write(&self, bytes: Vec<u8>, backlog: &Arc<Backlog>) {
        let backlogs = [backlog.clone(), self.total.clone()];
        for backlog in &backlogs {
            backlog.bytes.fetch_add(bytes.len(), Ordering::AcqRel);
        }
        // The thread runs for as long as there is a sender.
        let _ = self.chunks.send(Chunk { bytes, backlogs });
    }

    /// Waits until all that was queued is written or dropped, and says whether it was written.
    pub async fn flush(&self) -> bool {
        self.total.below(1).await;
        !self.broken.is_cancelled()
    }
}

fn write_all(queue: &mpsc::Receiver<Chunk>, mut destination: impl Write, broken: &CancellationToken) -> io::Result<()> {
    while let Ok(first) = queue.recv() {
        let (mut size, mut batch) = (first.bytes.len(), vec![first]);
        while let Some(next) = (size < MAX_WRITE_BYTES).then(|| queue.try_recv().ok()).flatten() {
            size += next.bytes.len();
            batch.push(next);
        }
        let written = match batch.as_slice() {
            [only] => destination.write_all(&only.bytes),
            all => destination.write_all(&all.iter().map(|chunk| chunk.bytes.as_slice()).collect::<Vec<_>>().concat()),
        };
        // Before the batch is dropped, so that `flush` sees it.
        written.inspect_err(|_| broken.cancel())?;
    }
    Ok(())
}
