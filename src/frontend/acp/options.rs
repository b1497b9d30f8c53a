//! A session's options: the launch flags, and what the editor's request adds.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    ContentBlock, HttpHeader, LoadSessionRequest, McpServer, NewSessionRequest, ResumeSessionRequest, SystemPrompt,
    SystemPromptMode,
};
use serde_json::{Map, Value, json};

use super::editor::Editor;
use crate::{
    config,
    frontend::display::QUESTION_TOOL,
    protocol::{Failure, Options},
};

/// Refuses the flags that the editor's requests would always override.
pub fn check_launch(launch: &Options) -> Result<(), Failure> {
    if launch.workdir.is_some() || config::without_session_choice(launch.clone())? != *launch {
        let message = "with acp the editor chooses the workspace and the session; \
                       leave out -C and flags such as --resume, --continue and --name";
        return Err(Failure::invalid_option(message));
    }
    Ok(())
}

/// What the requests that open a session have in common.
#[derive(PartialEq)]
pub(super) struct Setup {
    pub cwd: PathBuf,
    folders: Vec<PathBuf>,
    servers: Vec<McpServer>,
    system_prompt: Option<SystemPrompt>,
}

macro_rules! setup_from {
    ($($request:ty),*) => {$(
        impl From<$request> for Setup {
            fn from(request: $request) -> Self {
                Self {
                    cwd: request.cwd,
                    folders: request.additional_directories,
                    servers: request.mcp_servers,
                    system_prompt: request.system_prompt,
                }
            }
        }
    )*};
}

setup_from!(NewSessionRequest, LoadSessionRequest, ResumeSessionRequest);

impl Setup {
    pub fn options(&self, launch: &Options, editor: &Editor) -> Result<Options, Failure> {
        if let Some(path) = [&self.cwd].into_iter().chain(&self.folders).find(|path| !path.is_absolute()) {
            return Err(Failure::invalid_option(format!("a workspace must be an absolute path, not {path:?}")));
        }
        let mut options = Options { workdir: Some(self.cwd.clone()), ..launch.clone() };
        options.include_partial_messages = Some(true);
        options.permission_prompt_tool.get_or_insert("stdio".into());
        options.add_dir.get_or_insert_default().extend(self.folders.iter().cloned());
        if !editor.shows_forms() {
            options.disallowed_tools.get_or_insert_default().push(QUESTION_TOOL.into());
        }
        let servers: Map<String, Value> = self.servers.iter().filter_map(server_entry).collect();
        options.mcp_config.get_or_insert_default().push(json!({"mcpServers": servers}).to_string());
        self.system_prompt.iter().try_for_each(|prompt| add_instructions(prompt, &mut options))?;
        Ok(options)
    }
}

/// A server of a kind that we lack is passed on too, so that the session says why it cannot be used.
fn server_entry(server: &McpServer) -> Option<(String, Value)> {
    let remote = |kind: &str, url: &str, headers: &[HttpHeader]| {
        let headers: Value = headers.iter().map(|header| (&*header.name, &*header.value)).collect();
        json!({"type": kind, "url": url, "headers": headers})
    };
    Some(match server {
        McpServer::Stdio(server) => {
            let env: Value = server.env.iter().map(|variable| (&*variable.name, &*variable.value)).collect();
            (server.name.clone(), json!({"command": server.command, "args": server.args, "env": env}))
        }
        McpServer::Http(server) => (server.name.clone(), remote("http", &server.url, &server.headers)),
        McpServer::Sse(server) => (server.name.clone(), remote("sse", &server.url, &server.headers)),
        _ => return None,
    })
}

fn add_instructions(prompt: &SystemPrompt, options: &mut Options) -> Result<(), Failure> {
    let text_of = |block: &ContentBlock| match block {
        ContentBlock::Text(block) => Ok(block.text.clone()),
        _ => Err(Failure::invalid_option("systemPrompt can hold only text")),
    };
    let text = prompt.content.iter().map(text_of).collect::<Result<Vec<_>, _>>()?.join("\n\n");
    match prompt.mode {
        SystemPromptMode::Override => options.system_prompt = Some(text),
        SystemPromptMode::Append => {
            let before = options.append_system_prompt.take().map(|before| before + "\n\n");
            options.append_system_prompt = Some(before.unwrap_or_default() + &text);
        }
        _ => return Err(Failure::invalid_option("systemPrompt.mode must be append or override")),
    }
    Ok(())
}
