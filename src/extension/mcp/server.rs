//! One server: how it stands, and the task that keeps its connection.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Servers, Surroundings,
    connection::{Connection, Offer},
};
use crate::{
    config::mcp::ServerEntry,
    protocol::{ErrorCode, Failure, McpServerConfig, McpServerStatus, McpState},
};

const MAX_UNREAD_MESSAGES: usize = 256;

pub(super) struct Server {
    name: String,
    pub entry: ServerEntry,
    standing: watch::Receiver<Standing>,
    /// Dropping it stops the task.
    life: Option<(DropGuard, mpsc::Sender<Value>)>,
    /// Fires once the last task's process is gone, with whatever port or lock it held.
    gone: Option<CancellationToken>,
}

#[derive(Clone)]
enum Standing {
    Pending,
    Connected(Arc<Offer>),
    Failed(String),
    Disabled,
}

impl Server {
    pub fn new(name: String, entry: ServerEntry) -> Self {
        Self { name, entry, standing: watch::channel(Standing::Disabled).1, life: None, gone: None }
    }

    pub fn start(&mut self, servers: &Servers) {
        let ((standing, watcher), (inbox, unasked)) =
            (watch::channel(Standing::Pending), mpsc::channel(MAX_UNREAD_MESSAGES));
        let (stop, gone) = (CancellationToken::new(), CancellationToken::new());
        (self.standing, self.life) = (watcher, Some((stop.clone().drop_guard(), inbox)));
        let (name, entry, previous) = (self.name.clone(), self.entry.clone(), self.gone.replace(gone.clone()));
        let life = Life { name, entry, around: servers.around.clone(), standing, warnings: servers.warnings.clone() };
        servers.lives.spawn(async move {
            let _gone = gone.drop_guard();
            if let Some(previous) = previous {
                previous.cancelled().await;
            }
            Box::pin(life.run(unasked, stop)).await;
        });
    }

    pub fn disable(&mut self) {
        (self.standing, self.life) = (watch::channel(Standing::Disabled).1, None);
    }

    pub fn deliver(&self, message: Value) -> Result<(), Failure> {
        let sent = self.life.as_ref().and_then(|(_, inbox)| inbox.try_send(message).ok());
        sent.ok_or_else(|| {
            Failure::new(ErrorCode::McpFailed, format!("{} takes no messages from the host now", self.name))
        })
    }

    pub fn offer(&self) -> Option<Arc<Offer>> {
        if let Standing::Connected(offer) = &*self.standing.borrow() { Some(offer.clone()) } else { None }
    }

    /// Waits while it connects.
    pub fn outcome(&self) -> impl Future<Output = Result<Arc<Offer>, String>> + use<> {
        let mut standing = self.standing.clone();
        async move {
            match standing.wait_for(|standing| !matches!(standing, Standing::Pending)).await.as_deref() {
                Ok(Standing::Connected(offer)) => Ok(offer.clone()),
                Ok(Standing::Failed(reason)) => Err(format!("failed: {reason}")),
                _ => Err("was stopped".into()),
            }
        }
    }

    pub fn state(&self) -> McpState {
        match *self.standing.borrow() {
            Standing::Pending => McpState::Pending,
            Standing::Connected(_) => McpState::Connected,
            Standing::Failed(_) => McpState::Failed,
            Standing::Disabled => McpState::Disabled,
        }
    }

    pub fn status(&self) -> McpServerStatus {
        let (offer, status) = (self.offer(), self.state());
        McpServerStatus {
            name: self.name.clone(),
            status,
            scope: self.entry.scope,
            config: without_credentials(self.entry.config.clone()),
            server_info: offer.as_ref().map(|offer| offer.info.clone()),
            error: if let Standing::Failed(reason) = &*self.standing.borrow() { Some(reason.clone()) } else { None },
            tools: offer.iter().flat_map(|offer| &offer.tools).map(|tool| tool.info()).collect(),
        }
    }
}

fn without_credentials(config: McpServerConfig) -> McpServerConfig {
    let plain = |given: String| match reqwest::Url::parse(&given) {
        Ok(mut url) if url.password().is_some() => url.set_password(None).map_or(String::new(), |()| url.into()),
        _ => given,
    };
    McpServerConfig { env: None, headers: None, url: config.url.map(plain), ..config }
}

struct Life {
    name: String,
    entry: ServerEntry,
    around: Arc<Surroundings>,
    standing: watch::Sender<Standing>,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Life {
    async fn run(self, unasked: mpsc::Receiver<Value>, stop: CancellationToken) {
        let mut connection = Connection::new(&self.name, &self.entry, &self.around);
        let publish = |mut offer: Offer| {
            self.warnings.lock().append(&mut offer.warnings);
            self.standing.send_replace(Standing::Connected(Arc::new(offer)));
        };
        if let Some(mut reason) = stop.run_until_cancelled(connection.serve(unasked, publish)).await {
            reason += &connection.last_words().await;
            self.around.env.lock().hide_secrets(&mut reason);
            self.warnings.lock().push(format!("the MCP server {} failed: {reason}", self.name));
            self.standing.send_replace(Standing::Failed(reason));
        }
        connection.close().await;
    }
}
