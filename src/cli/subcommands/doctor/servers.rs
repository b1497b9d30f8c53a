//! The check of MCP servers: each that a session would start is started, and stopped again.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use super::Finding;
use crate::{
    config::{Config, Environment, mcp::ServerEntry},
    event::Asker,
    extension::mcp::{Servers, Surroundings},
    protocol::{AgentRequest, McpServerConfig, McpServerStatus, McpState},
    session::Parts,
};

/// Hiding a shorter value, such as `1`, would garble the message.
const MIN_SECRET_BYTES: usize = 6;

struct Nobody;

#[async_trait]
impl Asker for Nobody {
    async fn ask(&self, _: AgentRequest) -> Result<Value, String> {
        Err("there is no host to ask".into())
    }
}

pub(super) async fn check(Parts { config, keepers, clients, .. }: &Parts) -> Vec<Finding> {
    let entries = &config.extensions.servers;
    if entries.is_empty() {
        return vec![Finding::fine("mcp", "there are no servers to start")];
    }
    let (cwd, env) = (config.cwd.clone(), Arc::new(Mutex::new(config.env.clone())));
    let servers = Servers::new(Surroundings {
        cwd,
        env,
        keepers: keepers.clone(),
        clients: clients.clone(),
        host: Arc::new(Nobody),
    });
    entries.iter().for_each(|(name, entry)| servers.add(name.clone(), entry.clone()));
    servers.settled().await;
    let statuses = servers.statuses();
    servers.close().await;
    let finding = |McpServerStatus { name, status, error, tools, .. }| match error.zip(entries.get(&name)) {
        None if status != McpState::Connected => Finding::fine("mcp", format!("{name} is disabled")),
        None => Finding::fine("mcp", format!("{name} connects, and has {} tools", tools.len())),
        Some((error, entry)) => Finding::broken(
            "mcp",
            format!("{name}: {}", without_secrets(error, entry, config)),
            format!("check its command or URL and its variables (`helmline mcp get {name}`), or remove it"),
        ),
    };
    statuses.into_iter().map(finding).collect()
}

/// A server that fails may print what it was given.
fn without_secrets(message: String, entry: &ServerEntry, config: &Config) -> String {
    let McpServerConfig { env, headers, args, url, .. } = &entry.config;
    let values = [env, headers].into_iter().flatten().flat_map(|values| values.values());
    let given = values.chain(args.iter().flatten()).chain(url);
    let expanded: Vec<String> = given.filter_map(|text| entry.expand(text, &config.env, &config.cwd).ok()).collect();
    // In `Bearer KEY` and `--token=KEY`, the key may be printed alone.
    let forms = expanded.iter().flat_map(|text| [text.as_str(), text.rsplit([' ', '=']).next().unwrap_or_default()]);
    let secrets = forms.filter(|text| text.len() >= MIN_SECRET_BYTES && !config.cwd.join(text).exists());
    secrets.fold(message, |message, secret| message.replace(secret, Environment::HIDDEN))
}
