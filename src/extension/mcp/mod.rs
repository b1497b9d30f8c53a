//! A session's MCP servers. They connect side by side, and nothing but the first request to a model waits for them.

mod content;
mod host_transport;
mod remote_tool;

use std::{sync::Arc, time::Duration};

use host_transport::HostTransport;
use parking_lot::Mutex;
use remote_tool::RemoteTool;
use rmcp::{
    RoleClient, ServiceExt,
    model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion},
    service::RunningService,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{event::Asker, protocol::McpServerState, tool::Tool};

const CONNECT_LIMIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Servers(Mutex<Vec<Server>>);

struct Server {
    name: String,
    state: Arc<Mutex<State>>,
    /// Fires when connecting has succeeded or failed.
    settled: CancellationToken,
    _connecting: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    connection: Option<Result<Connection, String>>,
    /// For the user, and not yet passed on.
    warnings: Vec<String>,
}

struct Connection {
    _service: RunningService<RoleClient, ClientConfig>,
    tools: Vec<Arc<RemoteTool>>,
}

impl Servers {
    /// Adds a server that runs inside the host, and is reached through `mcp_message`.
    pub fn add_hosted(&self, name: &str, host: Arc<dyn Asker>) {
        let (state, settled) = (Arc::<Mutex<State>>::default(), CancellationToken::new());
        let (server, shared, done) = (name.to_owned(), state.clone(), settled.clone().drop_guard());
        let connecting = tokio::spawn(async move {
            let (_done, mut warnings) = (done, Vec::new());
            let connection =
                tokio::time::timeout(CONNECT_LIMIT, connect(&server, HostTransport::new(&server, host), &mut warnings))
                    .await;
            let connection = connection.unwrap_or_else(|_| Err(format!("it did not answer within {CONNECT_LIMIT:?}")));
            warnings
                .extend(connection.as_ref().err().map(|reason| format!("the MCP server {server} failed: {reason}")));
            *shared.lock() = State { connection: Some(connection), warnings };
        });
        self.0.lock().push(Server {
            name: name.into(),
            state,
            settled,
            _connecting: AbortOnDropHandle::new(connecting),
        });
    }

    pub async fn settled(&self) {
        let pending: Vec<CancellationToken> = self.0.lock().iter().map(|server| server.settled.clone()).collect();
        for server in pending {
            server.cancelled().await;
        }
    }

    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let mut tools: Vec<Arc<dyn Tool>> = Vec::new();
        for server in &*self.0.lock() {
            if let Some(Ok(connection)) = &server.state.lock().connection {
                tools.extend(connection.tools.iter().map(|tool| tool.clone() as Arc<dyn Tool>));
            }
        }
        tools
    }

    pub fn states(&self) -> Vec<McpServerState> {
        let state = |server: &Server| {
            let status = match server.state.lock().connection {
                None => "pending",
                Some(Ok(_)) => "connected",
                Some(Err(_)) => "failed",
            };
            McpServerState { name: server.name.clone(), status: status.into() }
        };
        self.0.lock().iter().map(state).collect()
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.0.lock().iter().flat_map(|server| std::mem::take(&mut server.state.lock().warnings)).collect()
    }

    pub fn close(&self) {
        self.0.lock().clear();
    }
}

async fn connect(name: &str, transport: HostTransport, warnings: &mut Vec<String>) -> Result<Connection, String> {
    let client = ClientConfig::new(ClientCapabilities::default(), Implementation::new("helmline", crate::VERSION))
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let service = client.serve(transport).await.map_err(|error| error.to_string())?;
    let listed = service.list_all_tools().await.map_err(|error| format!("it did not list its tools: {error}"))?;
    let mut tools: Vec<Arc<RemoteTool>> = Vec::new();
    for tool in listed {
        let own_name = tool.name.clone();
        match RemoteTool::new(name, tool, service.peer().clone()) {
            Ok(tool) if tools.iter().all(|known| known.name() != tool.name()) => tools.push(Arc::new(tool)),
            skipped => warnings.push(format!(
                "the tool {own_name} of {name} is left out: {}",
                skipped.err().unwrap_or("it is listed twice")
            )),
        }
    }
    Ok(Connection { _service: service, tools })
}
