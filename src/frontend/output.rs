//! The one writer of stdout. What does not fit at once goes through a thread, so that a full pipe blocks nothing else.

use std::{
    io::{self, Write},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::process::host::{self, Blocking};

/// A larger chunk is left to the thread, while more are made.
const MAX_DIRECT_BYTES: usize = 8 << 10;
/// Chunks that are waiting go out in one write, up to this size.
const MAX_WRITE_BYTES: usize = 256 << 10;

type Destination = Arc<dyn host::Stream + Send + Sync>;

#[derive(Clone)]
pub(super) struct Output {
    /// Waking the thread takes longer than a small write. `None` once such a write has failed.
    direct: Arc<Mutex<Option<Destination>>>,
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
    pub fn start(destination: impl host::Stream + Send + Sync + 'static) -> io::Result<Self> {
        let destination: Destination = Arc::new(destination);
        let direct = Arc::new(Mutex::new(Some(destination.clone())));
        let (chunks, queue) = mpsc::channel();
        let broken = CancellationToken::new();
        let on_error = broken.clone();
        std::thread::Builder::new().name("output".into()).spawn(move || {
            if let Err(error) = write_all(&queue, Blocking(destination), &on_error) {
                tracing::debug!(%error, "the output is closed");
                queue.iter().for_each(drop);
            }
        })?;
        Ok(Self { direct, chunks, total: Arc::default(), broken })
    }

    /// Writes or queues whole lines, without waiting.
    pub fn write(&self, mut bytes: Vec<u8>, backlog: &Arc<Backlog>) {
        // Held to the end, so that nothing comes between the two parts of a line.
        let mut direct = self.direct.lock();
        let is_next = bytes.len() <= MAX_DIRECT_BYTES && self.total.bytes.load(Ordering::Acquire) == 0;
        match direct.as_ref().filter(|_| is_next).map(|to| host::write_without_waiting(to.as_fd(), &bytes)) {
            Some(Some(written)) if written == bytes.len() => return,
            Some(Some(written)) => drop(bytes.drain(..written)),
            Some(None) => *direct = None,
            None => {}
        }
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
