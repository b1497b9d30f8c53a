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
    process::{Child, Keepers, Launch},
    protocol::McpServerConfig,
    support::{json, text},
};

pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;
const LAST_WORDS_BYTES: usize = 1024;

type Stdin = Pin<Box<dyn AsyncWrite + Send>>;

pub(super) struct Process {
    child: Child,
    ending: Option<String>,
    /// The end of its stderr.
    last_words: Arc<Mutex<Vec<u8>>>,
    output_ended: CancellationToken,
    _listener: AbortOnDropHandle<()>,
}

pub(super) struct StdioTransport {
    stdin: Arc<tokio::sync::Mutex<Option<Stdin>>>,
    lines: FramedRead<Pin<Box<dyn AsyncRead + Send>>, AnyDelimiterCodec>,
    last_words: Arc<Mutex<Vec<u8>>>,
    _output_ended: DropGuard,
}

impl Process {
    pub async fn start(config: &McpServerConfig, around: &Surroundings) -> Result<(Self, StdioTransport), String> {
        let env = around.env.lock().clone();
        let own = config.env.iter().flatten().map(|(name, value)| (name.as_ref(), value.as_ref()));
        let launch = Launch {
            program: config.command.clone().ok_or("it has neither a command nor a url")?,
            args: config.args.clone().unwrap_or_default(),
            cwd: around.cwd.join(config.cwd.as_deref().unwrap_or_default()).into(),
            env: env.for_children().chain(own).map(|(name, value)| (name.into(), value.into())).collect(),
            sandbox: None,
            reads_stdin: true,
        };
        Self::spawn(&launch, &around.keepers).await.map_err(|error| error.to_string())
    }

    async fn spawn(launch: &Launch, keepers: &Keepers) -> io::Result<(Self, StdioTransport)> {
        let (child, mut pipes) = keepers.spawn(launch).await?;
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
        Ok((
            Self { child, ending: None, last_words, output_ended, _listener: AbortOnDropHandle::new(listener) },
            transport,
        ))
    }

    /// Waits for ever if there is no process. Cancel safe.
    pub async fn ended(process: &mut Option<Self>) {
        let Some(process) = process else { return std::future::pending().await };
        let output_ended = process.output_ended.clone();
        // A child of the server may hold its output open.
        if output_ended.run_until_cancelled(process.exit()).await.is_some() {
            let _ = timeout(FAREWELL_LIMIT, output_ended.cancelled()).await;
        }
    }

    async fn exit(&mut self) -> String {
        if self.ending.is_none() {
            let exit = self.child.exit().await;
            self.ending = Some(exit.map_or_else(|error| error.to_string(), |exit| format!("exit code {}", exit.code)));
        }
        self.ending.clone().unwrap_or_default()
    }

    pub async fn last_words(&mut self) -> String {
        let ending = timeout(FAREWELL_LIMIT, self.exit()).await.unwrap_or_default();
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
        let (stdin, line) = (self.stdin.clone(), json::line(&message));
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
