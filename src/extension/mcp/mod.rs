//! A session's MCP servers. They connect side by side, and nothing but a turn's first request waits for them.

mod client;
mod connection;
mod content;
mod host_transport;
mod http_transport;
mod prompts;
mod remote_tool;
mod resources;
mod server;
mod stdio_transport;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use connection::Offer;
use parking_lot::Mutex;
pub use prompts::Prompt;
use serde_json::Value;
use server::Server;
use tokio_util::task::TaskTracker;

use crate::{
    config::{Environment, mcp::ServerEntry},
    event::Asker,
    process::Keepers,
    protocol::{ErrorCode, Failure, McpChanges, McpScope, McpServerState, McpServerStatus, McpServers},
    provider::HttpClients,
    tool::Tool,
};

const MAX_SERVERS: usize = 256;

/// What a server needs of its session.
pub struct Surroundings {
    pub cwd: PathBuf,
    pub env: Arc<Mutex<Environment>>,
    pub keepers: Arc<Keepers>,
    pub clients: Arc<HttpClients>,
    pub host: Arc<dyn Asker>,
}

pub struct Servers {
    all: Mutex<BTreeMap<String, Server>>,
    around: Arc<Surroundings>,
    lives: TaskTracker,
    /// For the user, and not yet passed on.
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Servers {
    pub fn new(around: Surroundings) -> Self {
        Self::within(Arc::new(around))
    }

    /// An empty set in the same session, for a subagent's own servers.
    pub fn sibling(&self) -> Self {
        Self::within(self.around.clone())
    }

    fn within(around: Arc<Surroundings>) -> Self {
        Self { all: Mutex::default(), around, lives: TaskTracker::new(), warnings: Arc::default() }
    }

    /// Starts to connect. A server of the same name is stopped.
    pub fn add(&self, name: String, entry: ServerEntry) {
        if self.all.lock().len() >= MAX_SERVERS {
            return self.warnings.lock().push(format!("the MCP server {name} is left out: {MAX_SERVERS} is the limit"));
        }
        let mut server = Server::new(name.clone(), entry);
        if server.entry.config.disabled != Some(true) {
            server.start(self);
        }
        self.all.lock().insert(name, server);
    }

    /// Replaces the servers that the host has added, at once. The future waits until the new ones have connected.
    pub fn replace_dynamic(self: &Arc<Self>, wanted: McpServers) -> impl Future<Output = McpChanges> + use<> {
        let mut changes = McpChanges::default();
        let goes =
            |name: &String, server: &mut Server| server.entry.scope == McpScope::Dynamic && !wanted.contains_key(name);
        changes.removed = self.all.lock().extract_if(.., goes).map(|(name, _)| name).collect();
        for (name, config) in wanted {
            let known = self.all.lock().get(&name).map(|server| server.entry.clone());
            match known {
                Some(known) if known.config == config => {}
                Some(known) if known.scope != McpScope::Dynamic => {
                    changes.errors.insert(name, "a server from a flag or a file has that name, and stays".into());
                }
                _ => {
                    self.add(name.clone(), ServerEntry::new(McpScope::Dynamic, config));
                    changes.added.push(name);
                }
            }
        }
        let servers = self.clone();
        async move {
            for name in &changes.added {
                changes
                    .errors
                    .extend(servers.connected(name).await.err().map(|failure| (name.clone(), failure.message)));
            }
            changes
        }
    }

    pub fn reconnect(&self, name: &str) -> Result<(), Failure> {
        self.with(name, |server| server.start(self))
    }

    pub fn toggle(&self, name: &str, enabled: bool) -> Result<(), Failure> {
        self.with(name, |server| match (enabled, server.offer()) {
            (false, _) => server.disable(),
            (true, None) => server.start(self),
            (true, Some(_)) => {}
        })
    }

    /// Passes on what a server inside the host sends unasked.
    pub fn deliver(&self, name: &str, message: Value) -> Result<(), Failure> {
        self.with(name, |server| server.deliver(message))?
    }

    /// Waits while it connects. The failure says why it is not connected.
    pub async fn connected(&self, name: &str) -> Result<(), Failure> {
        self.offer_of(name).await.map(drop)
    }

    pub async fn settled(&self) {
        let waits: Vec<_> = self.all.lock().values().map(Server::outcome).collect();
        futures_util::future::join_all(waits).await;
    }

    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let mut tools: Vec<Arc<dyn Tool>> = Vec::new();
        let offers = self.offers();
        for tool in offers.iter().flat_map(|offer| &offer.tools) {
            // The server `a` with the tool `b__c` and the server `a__b` with the tool `c` give one name.
            let is_taken =
                tool.name().matches("__").count() > 2 && tools.iter().any(|known| known.name() == tool.name());
            tools.extend((!is_taken).then(|| tool.clone() as Arc<dyn Tool>));
        }
        tools
    }

    /// Calls a tool for ourselves, and returns its text whole.
    pub async fn consult(&self, name: &str, input: Value) -> Result<String, String> {
        let offers = self.offers();
        let tool = offers
            .iter()
            .flat_map(|offer| &offer.tools)
            .find(|tool| tool.name() == name || tool.original_name() == Some(name));
        let result = tool
            .ok_or_else(|| format!("no connected server has {name}"))?
            .call(input)
            .await
            .map_err(|error| error.0)?;
        let text = result["content"][0]["text"].as_str().unwrap_or_default().to_owned();
        if result["isError"] == true {
            Err(format!("{name} failed ({})", crate::support::text::clip(&text, 500)))
        } else {
            Ok(text)
        }
    }

    /// For the tools that list and read resources.
    pub fn resource_tools(self: &Arc<Self>) -> Vec<Arc<dyn Tool>> {
        if self.offers().iter().any(|offer| offer.has_resources) { resources::tools(self) } else { Vec::new() }
    }

    pub fn prompts(&self) -> Vec<Prompt> {
        self.offers().iter().flat_map(|offer| offer.prompts.clone()).collect()
    }

    /// What the servers say about how to use them.
    pub fn instructions(&self) -> Vec<String> {
        let told = |offer: &Arc<Offer>| {
            Some(format!("The MCP server {} says:\n\n{}", offer.server, offer.instructions.as_ref()?))
        };
        self.offers().iter().filter_map(told).collect()
    }

    pub fn states(&self) -> Vec<McpServerState> {
        self.all
            .lock()
            .iter()
            .map(|(name, server)| McpServerState { name: name.clone(), status: server.state() })
            .collect()
    }

    pub fn statuses(&self) -> Vec<McpServerStatus> {
        self.all.lock().values().map(Server::status).collect()
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    /// Stops them all, and waits until their processes are gone.
    pub async fn close(&self) {
        self.all.lock().clear();
        self.lives.close();
        self.lives.wait().await;
    }

    fn offers(&self) -> Vec<Arc<Offer>> {
        self.all.lock().values().filter_map(Server::offer).collect()
    }

    async fn offer_of(&self, name: &str) -> Result<Arc<Offer>, Failure> {
        let outcome = self.with(name, |server| server.outcome())?.await;
        outcome.map_err(|reason| Failure::new(ErrorCode::McpFailed, format!("the MCP server {name} {reason}")))
    }

    fn with<T>(&self, name: &str, change: impl FnOnce(&mut Server) -> T) -> Result<T, Failure> {
        let unknown = || Failure::invalid_option(format!("there is no MCP server named {name:?}"));
        self.all.lock().get_mut(name).map(change).ok_or_else(unknown)
    }
}
