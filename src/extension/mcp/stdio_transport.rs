//! MCP to a child process, which runs under a keeper: one JSON message a line, each way.

use std::{io, pin::Pin, sync::Arc};

use futures_util::StreamExt;
use parking_lot::Mutex;
use rmcp::{
    RoleClient,
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    time::timeout,
};
use tokio_util::{
    codec::{AnyDelimiterCodec, FramedRead},
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

use super::{Surroundings, client::read_message, connection::FAREWELL_LIMIT};
use crate::{
    process::{Child, Job, Keepers},
    protocol::McpServerConfig,
    support::{json, text},
};

pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;
const LAST_WORDS_BYTES: usize = 1024;

pub(super) struct Process {
    child: Child,
    /// The end of its stderr.
    last_words: Arc<Mutex<Vec<u8>>>,
    output_ended: CancellationToken,
    _listener: AbortOnDropHandle<()>,
}

pub(super) struct StdioTransport {
    stdin: Arc<tokio::sync::Mutex<Option<Pin<Box<dyn AsyncWrite + Send>>>>>,
    lines: FramedRead<Pin<Box<dyn AsyncRead + Send>>, AnyDelimiterCodec>,
    last_words: Arc<Mutex<Vec<u8>>>,
    _output_ended: DropGuard,
}

impl Process {
    pub async fn start(config: &McpServerConfig, around: &Surroundings) -> Result<(Self, StdioTransport), String> {
        let env = around.env.lock().clone();
        let own = config.env.iter().flatten().map(|(name, value)| (name.as_ref(), value.as_ref()));
        let job = Job {
            program: config.command.clone().ok_or("it has neither a command nor a url")?,
            args: config.args.clone().unwrap_or_default(),
            cwd: around.cwd.join(config.cwd.as_deref().unwrap_or_default()).into(),
            env: env.for_children().chain(own).map(|(name, value)| (name.into(), value.into())).collect(),
            sandbox: None,
            reads_stdin: true,
        };
        Self::spawn(&job, &around.keepers).await.map_err(|error| error.to_string())
    }

    async fn spawn(job: &Job, keepers: &Keepers) -> io::Result<(Self, StdioTransport)> {
        let (child, mut pipes) = keepers.spawn(job).await?;
        let (last_words, output_ended) = (Arc::<Mutex<Vec<u8>>>::default(), CancellationToken::new());
        let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_MESSAGE_BYTES);
        let transport = StdioTransport {
            stdin: Arc::new(tokio::sync::Mutex::new(Some(Box::pin(pipes.take_stdin()?)))),
            lines: FramedRead::new(Box::pin(pipes.take_stdout()?), lines),
            last_words: last_words.clone(),
            _output_ended: output_ended.clone().drop_guard(),
        };
        let kept = last_words.clone();
        let listener = tokio::spawn(async move {
            let mut keep = |_, bytes: &[u8]| {
                let mut kept = kept.lock();
                kept.extend_from_slice(bytes);
                let excess = kept.len().saturating_sub(LAST_WORDS_BYTES);
                kept.drain(..excess);
            };
            loop {
                pipes.read(&mut keep).await;
            }
        });
        Ok((Self { child, last_words, output_ended, _listener: AbortOnDropHandle::new(listener) }, transport))
    }

    /// Waits for ever if there is no process.
    pub async fn ended(process: &Option<Self>) {
        match process {
            Some(process) => process.output_ended.cancelled().await,
            None => std::future::pending().await,
        }
    }

    pub async fn last_words(&mut self) -> String {
        let ending = match timeout(FAREWELL_LIMIT, self.child.exit()).await {
            Ok(Ok(exit)) => format!("exit code {}", exit.code),
            Ok(Err(error)) => error.to_string(),
            Err(_) => String::new(),
        };
        let said = text::decode(&self.last_words.lock()).trim().to_owned();
        [ending, said].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
    }

    /// Its input must have been closed.
    pub async fn end(mut self, keepers: &Keepers) {
        let _ = timeout(FAREWELL_LIMIT, self.child.emptied()).await;
        keepers.release(self.child).await;
    }
}

impl Transport<RoleClient> for StdioTransport {
    type Error = io::Error;

    fn send(&mut self, message: TxJsonRpcMessage<RoleClient>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (stdin, mut line) = (self.stdin.clone(), Vec::new());
        json::write_line(&mut line, &message);
        async move { stdin.lock().await.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&line).await }
    }

    /// Servers print banners and logs among their messages, so other lines are passed over.
    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        loop {
            let too_long = |_: &_| *self.last_words.lock() = "it sent a message of over 64 MiB".into();
            let line = self.lines.next().await?.inspect_err(too_long).ok()?;
            if let Some(message) = json::parse(&text::decode(&line)).ok().and_then(read_message) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stdin.lock().await.take();
        Ok(())
    }
}
