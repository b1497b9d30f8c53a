//! Connecting to a server, and learning what it offers.

use std::{sync::Arc, time::Duration};

use rmcp::{Peer, RoleClient, ServiceExt, service::RunningService};
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, mpsc},
    time::timeout,
};

use super::{
    Prompt, Surroundings,
    client::{Client, describe, describe_opening},
    host_transport::HostTransport,
    http_transport,
    remote_tool::RemoteTool,
    stdio_transport::Process,
};
use crate::{config::mcp::ServerEntry, protocol::McpServerConfig, support::text, tool::Tool};

const CONNECT_LIMIT: Duration = Duration::from_secs(30);
const CALL_LIMIT: Duration = Duration::from_secs(3600);
/// For a server to notice that its input has ended, or to hear that its session has.
pub(super) const FAREWELL_LIMIT: Duration = Duration::from_millis(500);
const MAX_PAGES: usize = 1000;
const MAX_INSTRUCTION_BYTES: usize = 8 << 10;

pub(super) struct Offer {
    pub server: String,
    pub peer: Peer<RoleClient>,
    pub info: Value,
    pub instructions: Option<String>,
    pub tools: Vec<Arc<RemoteTool>>,
    pub prompts: Vec<Prompt>,
    pub has_resources: bool,
    pub warnings: Vec<String>,
}

pub(super) struct Connection<'a> {
    name: &'a str,
    entry: &'a ServerEntry,
    around: &'a Surroundings,
    service: Option<RunningService<RoleClient, Client>>,
    process: Option<Process>,
    abandoned: Arc<Notify>,
}

impl<'a> Connection<'a> {
    pub fn new(name: &'a str, entry: &'a ServerEntry, around: &'a Surroundings) -> Self {
        Self { name, entry, around, service: None, process: None, abandoned: Arc::default() }
    }

    /// Calls `publish` at first and whenever the offer changes. Returns why the connection has ended.
    pub async fn serve(&mut self, unasked: mpsc::Receiver<Value>, publish: impl Fn(Offer)) -> String {
        let (limit, changed) = (self.limit("MCP_TIMEOUT").unwrap_or(CONNECT_LIMIT), Arc::new(Notify::new()));
        let connecting = timeout(limit, async {
            let peer = self.connect(unasked, changed.clone()).await?;
            self.survey(&peer).await
        });
        let offer = match connecting.await {
            Ok(Ok(offer)) => offer,
            Ok(Err(reason)) => return reason,
            Err(_) => return format!("it did not answer within {limit:?}; MCP_TIMEOUT sets that, in milliseconds"),
        };
        let peer = offer.peer.clone();
        publish(offer);
        loop {
            tokio::select! {
                () = Process::ended(&mut self.process) => return "it closed the connection".into(),
                () = changed.notified() => {}
            }
            // If this fails, the earlier list is the best that there is.
            if let Ok(Ok(offer)) = timeout(limit, self.survey(&peer)).await {
                publish(offer);
            }
        }
    }

    /// What its process last wrote on stderr, as the end of a message.
    pub async fn last_words(&mut self) -> String {
        let words = match &mut self.process {
            Some(process) => process.last_words().await,
            None => String::new(),
        };
        if words.is_empty() { words } else { format!(" ({words})") }
    }

    pub async fn close(self) {
        if let Some(mut service) = self.service {
            let _ = service.close_with_timeout(FAREWELL_LIMIT).await;
        }
        if let Some(process) = self.process {
            process.end(&self.around.keepers).await;
        }
    }

    async fn connect(
        &mut self,
        unasked: mpsc::Receiver<Value>,
        changed: Arc<Notify>,
    ) -> Result<Peer<RoleClient>, String> {
        let (around, config) = (self.around, self.expanded()?);
        let client =
            Client { server: self.name.into(), host: around.host.clone(), changed, abandoned: self.abandoned.clone() };
        let service = match (config.kind.as_deref().map(str::to_lowercase).as_deref(), &config.url) {
            (Some("sdk"), _) => client.serve(HostTransport::new(self.name, around.host.clone(), unasked)).await,
            (Some("stdio"), _) | (None, None) => {
                let (process, transport) = Process::start(&config, around).await?;
                self.process = Some(process);
                client.serve(transport).await
            }
            (Some("http" | "streamable-http" | "streamable_http") | None, _) => {
                client.serve(http_transport::open(&config, &around.clients).await?).await
            }
            (Some(other), _) => return Err(format!("the transport {other} is not supported; stdio and http are")),
        };
        let service = service.map_err(describe_opening)?;
        Ok(self.service.insert(service).peer().clone())
    }

    async fn survey(&self, peer: &Peer<RoleClient>) -> Result<Offer, String> {
        let (server, about) = (self.name, peer.peer_info().map(|info| json!(*info)).unwrap_or_default());
        let has = |capability: &str| !about["capabilities"][capability].is_null();
        let instructions = about["instructions"].as_str().filter(|text| !text.trim().is_empty());
        let mut offer = Offer {
            server: server.into(),
            peer: peer.clone(),
            info: about["serverInfo"].clone(),
            instructions: instructions.map(|text| text::clip(text, MAX_INSTRUCTION_BYTES).into()),
            tools: Vec::new(),
            prompts: Vec::new(),
            has_resources: has("resources"),
            warnings: Vec::new(),
        };
        // Some servers have tools and do not say so.
        let listed = match peer.list_all_tools_with_max_pages(MAX_PAGES).await {
            Ok(listed) => listed.items,
            Err(rmcp::ServiceError::McpError(_)) if !has("tools") => Vec::new(),
            Err(error) => return Err(format!("it did not list its tools: {}", describe(error))),
        };
        let own_limit = self.entry.config.timeout.map(Duration::from_millis);
        let call_limit = own_limit.or(self.limit("MCP_TOOL_TIMEOUT")).unwrap_or(CALL_LIMIT);
        for tool in listed {
            let own_name = tool.name.clone();
            match RemoteTool::new(server, tool, peer.clone(), call_limit, self.abandoned.clone()) {
                Ok(tool) if offer.tools.iter().all(|known| known.name() != tool.name()) => {
                    offer.tools.push(Arc::new(tool))
                }
                skipped => offer.warnings.push(format!(
                    "the tool {own_name} of {server} is left out: {}",
                    skipped.err().unwrap_or("it is listed twice")
                )),
            }
        }
        if has("prompts") {
            match peer.list_all_prompts_with_max_pages(MAX_PAGES).await {
                Ok(listed) => {
                    offer.prompts.extend(listed.items.into_iter().map(|prompt| Prompt::new(server, prompt, peer)))
                }
                Err(error) => offer
                    .warnings
                    .push(format!("the MCP server {server} did not list its prompts: {}", describe(error))),
            }
        }
        Ok(offer)
    }

    fn expanded(&self) -> Result<McpServerConfig, String> {
        let (mut config, env) = (self.entry.config.clone(), self.around.env.lock().clone());
        let McpServerConfig { command, args, env: variables, cwd, url, headers, .. } = &mut config;
        let values = [variables, headers].into_iter().flatten().flat_map(|map| map.values_mut());
        for text in [command, cwd, url].into_iter().flatten().chain(args.iter_mut().flatten()).chain(values) {
            *text = self.entry.expand(text, &env, &self.around.cwd)?;
        }
        let root = self.entry.plugin_root.iter().map(|root| ("CLAUDE_PLUGIN_ROOT".into(), root.display().to_string()));
        config.env.get_or_insert_default().extend(root);
        Ok(config)
    }

    fn limit(&self, variable: &str) -> Option<Duration> {
        self.around.env.lock().get(variable)?.parse().ok().map(Duration::from_millis)
    }
}
