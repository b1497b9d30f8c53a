//! `mcp list` and `mcp get`.

use crate::{
    cli::{
        console::{self, say},
        subcommands::redact,
    },
    config::{Config, Environment, mcp},
    protocol::{Failure, McpServerConfig, Options},
};

struct Listed {
    name: String,
    scope: String,
    server: McpServerConfig,
}

pub(super) fn list(options: Options, env: &Environment) -> Result<u8, Failure> {
    let servers = gather(options, env)?;
    if servers.is_empty() {
        say("there are no MCP servers here; add one with `helmline mcp add`");
    }
    console::print(&console::table(
        servers.into_iter().map(|Listed { name, scope, server }| [name, scope, redact::target(&server)]),
    ))
}

pub(super) fn get(wanted: &str, options: Options, env: &Environment) -> Result<u8, Failure> {
    let unknown =
        || Failure::invalid_option(format!("there is no MCP server named {wanted:?}; see `helmline mcp list`"));
    let Listed { name, scope, server } =
        gather(options, env)?.into_iter().find(|listed| listed.name == wanted).ok_or_else(unknown)?;
    let kind = if server.command.is_some() { "command" } else { "url" };
    let mut rows = vec![("name", name), ("scope", scope), (kind, redact::target(&server))];
    rows.extend(server.cwd.map(|folder| ("cwd", folder)));
    for (label, between, pairs) in [("env", "=", server.env), ("header", ": ", server.headers)] {
        let pairs = pairs.into_iter().flatten();
        rows.extend(pairs.map(|(name, value)| (label, format!("{name}{between}{}", redact::value(&value)))));
    }
    rows.extend(server.timeout.map(|limit| ("timeout", format!("{limit} ms"))));
    console::print(&console::table(rows.into_iter().map(|(label, text)| [label.into(), text])))
}

/// A session's servers, and then those that it would have with trust.
fn gather(options: Options, env: &Environment) -> Result<Vec<Listed>, Failure> {
    let reads_files = options.strict_mcp_config != Some(true);
    let Config { discovery, extensions, .. } = Config::resolve(options, env)?;
    let listed = |(name, entry): (String, mcp::ServerEntry)| Listed {
        name,
        scope: format!("{:?}{}", entry.scope, if entry.config.disabled == Some(true) { ", disabled" } else { "" })
            .to_lowercase(),
        server: entry.config,
    };
    let mut all: Vec<Listed> = extensions.servers.into_iter().map(listed).collect();
    for folder in discovery.folders.iter().filter(|_| reads_files && discovery.project && !discovery.trusted) {
        let skipped = |(name, server)| Listed { name, scope: "project, needs --trust".into(), server };
        match mcp::read_file(&mcp::project_file(folder)) {
            Ok(servers) => all.extend(servers.into_iter().map(skipped)),
            Err(failure) => say(&redact::failure(failure).message),
        }
    }
    Ok(all)
}
