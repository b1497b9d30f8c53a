//! `mcp add` and `mcp remove`.

use std::{collections::BTreeMap, io, path::Path};

use reqwest::header::{HeaderName, HeaderValue};
use serde_json::{Map, Value};

use crate::{
    cli::{
        console::{self, printable, say},
        subcommands::config_file::{ConfigFile, Places, Workdir, only_holder},
    },
    config::mcp::{self, ServerFile},
    process::{files::Readers, json_file},
    protocol::{Failure, McpServerConfig},
};

const SERVERS_KEY: &str = "mcpServers";

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct Addition {
    /// Its tools will be mcp__NAME__TOOL
    name: String,
    /// A URL, or a program and its arguments; put -- before those that start with a dash
    #[arg(value_name = "URL|COMMAND", required = true)]
    target: Vec<String>,
    /// user is mcp.json in the home folder; project is .mcp.json in the workspace
    #[arg(short, long, default_value = "user")]
    scope: Scope,
    /// The protocol that it speaks [default: http for a URL, else stdio]
    #[arg(short, long)]
    transport: Option<Transport>,
    /// A variable for the program; a session reads a value of '${NAME}' from its environment
    #[arg(short, long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for the URL
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Replace a server of that name
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    workdir: Workdir,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(in crate::cli) enum Scope {
    User,
    Project,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Transport {
    Stdio,
    Http,
}

pub(super) fn add(addition: &Addition) -> Result<u8, Failure> {
    let (name, places) = (&addition.name, Places::find(&addition.workdir)?);
    let server = addition.server(&places.cwd).map_err(Failure::invalid_option)?;
    let file = file_of(addition.scope, &places, &places.cwd);
    file.edit(|contents| {
        let server = serde_json::to_value(&server)?;
        let replaced = servers_in(contents)?.insert(name.clone(), server.clone());
        if replaced.is_some_and(|replaced| replaced != server) && !addition.force {
            return Err(io::Error::other(format!("it has another server named {name}; to replace that, add --force")));
        }
        ServerFile::try_from(contents.clone()).map(drop).map_err(|error| io::Error::other(format!("mend {error}")))
    })?;
    let mut values = [&server.env, &server.headers].into_iter().flatten().flat_map(BTreeMap::values);
    if addition.scope == Scope::Project && values.any(|value| !value.contains("${")) {
        say("this file is usually committed; for a secret, write '${NAME}' and set that variable");
    }
    console::print(&format!("Added the MCP server {name} to {}.{}\n", file.path.display(), file.condition()))
}

pub(super) fn remove(name: &str, scope: Option<Scope>, workdir: &Workdir) -> Result<u8, Failure> {
    let places = Places::find(workdir)?;
    let projects = places.folders.iter().map(|folder| (Scope::Project, folder));
    let mut holders = Vec::new();
    for (own, folder) in [(Scope::User, &places.home)].into_iter().chain(projects) {
        let file = file_of(own, &places, folder);
        // As plain JSON, so that an entry which no session can read can still be removed.
        if scope.is_none_or(|wanted| wanted == own)
            && let Value::Object(mut contents) = crate::config::read_json(&file.path)?
            && servers_in(&mut contents).is_ok_and(|servers| servers.contains_key(name))
        {
            holders.push((file, ()));
        }
    }
    let what = format!("the MCP server {}", printable(name));
    let (file, ()) = only_holder(holders, &what)?;
    file.edit(|contents| Ok(servers_in(contents)?.shift_remove(name)))?;
    console::print(&format!("Removed {what} from {}.\n", file.path.display()))
}

fn file_of(scope: Scope, places: &Places, folder: &Path) -> ConfigFile {
    match scope {
        Scope::User => ConfigFile::of_user(mcp::user_file(&places.home), Readers::UserIfNew),
        Scope::Project => places.project_file(mcp::project_file(folder)),
    }
}

/// A file may also hold its servers with no key around them.
fn servers_in(contents: &mut Map<String, Value>) -> io::Result<&mut Map<String, Value>> {
    match contents.keys().find(|key| key.eq_ignore_ascii_case(SERVERS_KEY)).cloned() {
        None if !contents.is_empty() && contents.values().all(Value::is_object) => Ok(contents),
        key => json_file::object_at(contents, key.as_deref().unwrap_or(SERVERS_KEY)),
    }
}

impl Addition {
    /// No error quotes a value, since any may be a secret.
    fn server(&self, cwd: &Path) -> Result<McpServerConfig, &'static str> {
        let is_plain = self.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !is_plain || !(1..=64).contains(&self.name.len()) || self.name.eq_ignore_ascii_case(SERVERS_KEY) {
            return Err("a server's name comes first, and is 1 to 64 letters, digits, '-' and '_'");
        }
        let (first, rest) = self.target.split_first().ok_or("give a URL or a command")?;
        let implied = if first.contains("://") { Transport::Http } else { Transport::Stdio };
        match self.transport.unwrap_or(implied) {
            Transport::Http if !rest.is_empty() || !self.env.is_empty() => Err("a URL takes no arguments and no --env"),
            Transport::Http => self.remote(first),
            Transport::Stdio if !self.header.is_empty() => Err("--header is for a URL; a program takes --env"),
            Transport::Stdio => self.program(first, rest, cwd),
        }
    }

    fn remote(&self, url: &str) -> Result<McpServerConfig, &'static str> {
        let is_url = reqwest::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if !is_url && !url.contains("${") {
            return Err("the URL must be a whole http:// or https:// URL");
        }
        let header = |line: &String| {
            let (name, value) = line.split_once(':').map(|(name, value)| (name.trim(), value.trim()))?;
            let is_valid = HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok();
            is_valid.then(|| (name.to_owned(), value.to_owned()))
        };
        let headers: BTreeMap<_, _> =
            self.header.iter().map(header).collect::<Option<_>>().ok_or("--header takes 'Name: value'")?;
        let headers = Some(headers).filter(|headers| !headers.is_empty());
        Ok(McpServerConfig { kind: Some("http".into()), url: Some(url.into()), headers, ..McpServerConfig::default() })
    }

    fn program(&self, command: &str, args: &[String], cwd: &Path) -> Result<McpServerConfig, &'static str> {
        if command.is_empty() || command.contains(char::is_whitespace) && !cwd.join(command).exists() {
            return Err("give the program and each of its arguments as a word of its own, after --");
        }
        let variable = |given: &String| {
            given.split_once('=').filter(|(name, _)| !name.is_empty()).map(|(name, value)| (name.into(), value.into()))
        };
        let env: BTreeMap<String, String> =
            self.env.iter().map(variable).collect::<Option<_>>().ok_or("--env takes NAME=VALUE")?;
        // The user's server starts in every workspace, where a relative path would name that repository's file.
        let anchored = |word: &str, may_be_file: bool| {
            let path: std::path::PathBuf = cwd.join(word).components().collect();
            let is_anchored = self.scope == Scope::User && may_be_file && path.is_file();
            if is_anchored { path.to_string_lossy().into_owned() } else { word.to_owned() }
        };
        let args: Vec<String> = args.iter().map(|word| anchored(word, word.contains(['/', '.']))).collect();
        Ok(McpServerConfig {
            command: Some(anchored(command, command.contains('/'))),
            args: Some(args).filter(|args| !args.is_empty()),
            env: Some(env).filter(|env| !env.is_empty()),
            ..McpServerConfig::default()
        })
    }
}
