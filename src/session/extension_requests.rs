//! Requests about MCP servers and skills. Each takes effect at once, and its reply may wait beside the actor.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};

use crate::{
    agent::Agent,
    event::{Outcome, Responder},
    extension::{library::Library, mcp::Servers},
    permission::Policy,
    protocol::{ControlReply, Empty, ErrorCode, Failure, McpRequest, McpScope, McpServers},
    support::task::blocking,
};

pub(super) fn serve_mcp(agent: &Agent, request: McpRequest, reply: Responder) {
    let servers = agent.commons.servers.clone();
    let done = |outcome: Result<(), Failure>| outcome.map(|()| ControlReply::Done(Empty {}));
    let once_connected =
        move |servers: Arc<Servers>, name: String| async move { done(servers.connected(&name).await) }.boxed();
    let waiting: Result<BoxFuture<Outcome>, Failure> = match request {
        McpRequest::McpStatus => return reply.send(Ok(ControlReply::McpStatus { mcp_servers: servers.statuses() })),
        McpRequest::McpMessage { server_name, message } => {
            return reply.send(done(servers.deliver(&server_name, message)));
        }
        McpRequest::McpToggle { server_name, enabled: false } => {
            return reply.send(done(servers.toggle(&server_name, false)));
        }
        McpRequest::McpToggle { server_name, .. } => {
            servers.toggle(&server_name, true).map(|()| once_connected(servers, server_name))
        }
        McpRequest::McpReconnect { server_name } => {
            servers.reconnect(&server_name).map(|()| once_connected(servers, server_name))
        }
        McpRequest::McpSetServers { servers: wanted } => replace_server_rules(agent, &wanted)
            .map(|()| servers.replace_dynamic(wanted).map(|changes| Ok(ControlReply::McpChanges(changes))).boxed()),
        McpRequest::McpReadResource { server_name, uri } => Ok(async move {
            Ok(ControlReply::McpResource { contents: servers.read_resource(&server_name, &uri).await? })
        }
        .boxed()),
    };
    match waiting {
        Ok(waiting) => reply_later(agent, waiting, reply),
        Err(failure) => reply.send(Err(failure)),
    }
}

pub(super) fn reload_skills(agent: &Arc<Agent>, reply: Responder) {
    let own = agent.clone();
    let reload = async move {
        let (config, policy) = (own.config.clone(), own.policy());
        let mut library = blocking(move || Library::discover(&config, &policy)).await;
        own.notices.lock().append(&mut library.notices);
        let skills =
            library.skills.values().filter(|skill| skill.is_skill).map(|skill| skill.command.clone()).collect();
        own.commons.set_library(library);
        Ok(ControlReply::Skills { skills })
    };
    reply_later(agent, reload.boxed(), reply);
}

/// For the servers that the host adds, which replace those that it has added before.
fn replace_server_rules(agent: &Agent, wanted: &McpServers) -> Result<(), Failure> {
    let (added, fixed): (Vec<_>, Vec<_>) =
        agent.commons.servers.statuses().into_iter().partition(|server| server.scope == McpScope::Dynamic);
    let mut shared = agent.commons.policy.lock();
    let mut policy = Policy::clone(&shared);
    added.iter().for_each(|server| policy.remove_server_rules(&server.name));
    let mut taken = wanted.iter().filter(|(name, _)| fixed.iter().all(|server| server.name != **name));
    taken.try_for_each(|(name, config)| policy.add_server_rules(name, config))?;
    *shared = Arc::new(policy);
    Ok(())
}

/// If the session ends first, or has too much to do, the reply says so.
fn reply_later(agent: &Agent, waiting: BoxFuture<'static, Outcome>, reply: Responder) {
    let reply = reply
        .or_else(Failure::new(ErrorCode::SessionEnded, "the session ended, or is too busy, to serve this request"));
    let _ = agent.workspace.run_beside(async move { reply.send(waiting.await) });
}
