//! A session's options, defined once for flags, `HELMLINE_*` variables, settings files and `initialize.options`.

use std::{collections::BTreeMap, num::NonZero, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use crate::{AgentDefinitions, McpServers, PermissionMode};

/// A session's options. Each is the flag of the same name. Null means unset.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    /// Send `stream_event` frames while a reply arrives
    #[arg(long, help_heading = "Output")]
    pub include_partial_messages: Option<bool>,
    /// A JSON Schema that the answer must fit; it comes in the result's structured_output
    #[arg(long, value_name = "JSON", value_parser = |text: &str| text.parse::<Value>(), help_heading = "Output")]
    pub json_schema: Option<Value>,
    /// Send each prompt back, with its uuid, once it is stored
    #[arg(long, help_heading = "Output")]
    pub replay_user_messages: Option<bool>,
    /// Send a frame when the session becomes running, requires_action or idle
    #[arg(long, help_heading = "Output")]
    pub include_session_state: Option<bool>,
    /// Send a frame when a command hook starts and ends
    #[arg(long, help_heading = "Output")]
    pub include_hook_events: Option<bool>,
    /// Send a foreground subagent's text and thinking, beside its calls
    #[arg(long, help_heading = "Output")]
    pub forward_subagent_text: Option<bool>,
    /// Send the journal's new rows as `transcript_mirror` frames
    #[arg(long, help_heading = "Output")]
    pub session_mirror: Option<bool>,

    /// A model id, PROVIDER:ID, or an alias: sonnet, opus, haiku, fable
    #[arg(short, long, help_heading = "Model")]
    pub model: Option<String>,
    /// anthropic, openai, openrouter, minimax, alibabacloud, deepseek, gemini, ollama, or local for any
    /// OpenAI-compatible server [default: the profile's, else by model name, else by key]
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    pub provider: Option<String>,
    /// The provider's endpoint
    #[arg(long, value_name = "URL", help_heading = "Model")]
    pub base_url: Option<String>,
    /// The API to speak there [default: the provider's own]
    #[arg(long, ignore_case = true, help_heading = "Model")]
    pub api: Option<ApiKind>,
    /// A profile in config.toml
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    pub profile: Option<String>,
    /// Takes over for the rest of a prompt when the model is overloaded, broken or missing
    #[arg(long, value_name = "MODEL", help_heading = "Model")]
    pub fallback_model: Option<String>,
    /// How hard the model works
    #[arg(long, ignore_case = true, help_heading = "Model")]
    pub effort: Option<Effort>,
    /// Let the model think, where it can [default: true]
    #[arg(long, help_heading = "Model")]
    pub thinking_enabled: Option<bool>,
    /// A budget for thinking, where the model takes one; 0 turns thinking off
    #[arg(long, value_name = "N", help_heading = "Model")]
    pub max_thinking_tokens: Option<u64>,
    /// Whether the Messages API sends the text of thinking [default: summarized]
    #[arg(long, value_name = "FORM", value_enum, help_heading = "Model")]
    pub thinking_display: Option<ThinkingDisplay>,
    /// Tokens that the model should pace a task by (Messages API)
    #[arg(long, value_name = "TOKENS", help_heading = "Model")]
    pub task_budget: Option<NonZero<u64>>,
    /// Beta features to ask the Messages API for
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Model")]
    pub betas: Option<Vec<String>>,
    /// Write the model's replies to a file that --replay plays back
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    pub record: Option<PathBuf>,
    /// Play model replies from a JSONL file; tools and permissions stay real
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    pub replay: Option<PathBuf>,

    /// Model replies for one prompt [default: 200]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_turns: Option<NonZero<u32>>,
    /// Make no more model calls once this much is spent since the session opened
    #[arg(long, value_name = "USD", help_heading = "Limits")]
    pub max_budget_usd: Option<f64>,
    /// Time for one prompt [default: none]
    #[arg(long, value_name = "SECONDS", help_heading = "Limits")]
    pub timeout: Option<f64>,
    /// Silence from the provider before a call counts as failed [default: 300]
    #[arg(long, value_name = "SECONDS", help_heading = "Limits")]
    pub idle_timeout: Option<f64>,
    /// Retries of a failed model call [default: 8]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_retries: Option<u32>,
    /// Tokens in one reply [default: the provider's; for the Messages API, the model's limit, at most 64000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_output_tokens: Option<NonZero<u64>>,
    /// The model's context window, for compacting in time [default: known for known models]
    #[arg(long, value_name = "TOKENS", help_heading = "Limits")]
    pub context_window: Option<NonZero<u64>>,
    /// Read-only calls that run at once [default: 4]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_parallel_tools: Option<NonZero<usize>>,

    /// Replace the built-in prompt; the repository's instructions stay
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Prompt")]
    pub system_prompt: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE", help_heading = "Prompt")]
    pub system_prompt_file: Option<PathBuf>,
    /// Add to the system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Prompt")]
    pub append_system_prompt: Option<String>,
    /// Take this agent's prompt, tools and model for the session
    #[arg(long, value_name = "NAME", help_heading = "Prompt")]
    pub agent: Option<String>,
    /// More agents, as {"name": {"description": "...", "prompt": "..."}}
    #[arg(long, value_name = "JSON", help_heading = "Prompt")]
    #[arg(value_parser = |text: &str| serde_json::from_str::<AgentDefinitions>(text))]
    pub agents: Option<AgentDefinitions>,
    /// A file in output-styles/ to add to the system prompt
    #[arg(long, value_name = "NAME", help_heading = "Prompt")]
    pub output_style: Option<String>,
    /// Download from the provider's Files API into the workspace, before the first prompt
    #[arg(long, value_name = "ID:PATH", help_heading = "Prompt")]
    pub file: Option<Vec<String>>,
    /// Discover nothing: no settings, instructions, skills or servers, only what flags name
    #[arg(long, help_heading = "Prompt")]
    pub bare: Option<bool>,

    /// The id for a new session
    #[arg(long, value_name = "UUID", help_heading = "Sessions")]
    pub session_id: Option<Uuid>,
    /// Go on with the session that was last used in this workspace
    #[arg(short, long, help_heading = "Sessions")]
    pub r#continue: Option<bool>,
    /// Go on with a stored session, by its id, the start of its id, or its name
    #[arg(short, long, value_name = "SESSION", num_args = 0..=1, default_missing_value = "", help_heading = "Sessions")]
    pub resume: Option<String>,
    /// Go on in a copy, and leave the stored session as it is
    #[arg(long, help_heading = "Sessions")]
    pub fork_session: Option<bool>,
    /// Go on from this message, without what came after it
    #[arg(long, value_name = "UUID", help_heading = "Sessions")]
    pub resume_session_at: Option<String>,
    /// Refuse that, unless all that came after is this prompt's turn
    #[arg(long, value_name = "UUID", help_heading = "Sessions")]
    pub resume_drops_turn: Option<String>,
    /// Do not tell the model which of its files have changed meanwhile
    #[arg(long, help_heading = "Sessions")]
    pub resume_ignore_stale: Option<bool>,
    /// A name to resume the session by
    #[arg(short, long, help_heading = "Sessions")]
    pub name: Option<String>,
    /// Store no journal
    #[arg(long, help_heading = "Sessions")]
    pub no_session_persistence: Option<bool>,
    /// Keep sessions in this PostgreSQL database, postgres://USER:PASSWORD@HOST/NAME [default: in files]
    #[arg(long, value_name = "URL", help_heading = "Sessions")]
    pub session_store: Option<String>,

    /// The workspace [default: the current folder]
    #[arg(short = 'C', long, value_name = "DIR", help_heading = "Workspace")]
    pub workdir: Option<PathBuf>,
    /// More folders that count as the workspace
    #[arg(long, value_name = "DIRS", help_heading = "Workspace")]
    pub add_dir: Option<Vec<PathBuf>>,
    /// Let the repository's settings widen permissions and change the environment
    #[arg(short, long, help_heading = "Workspace")]
    pub trust: Option<bool>,
    /// Confine commands to the workspace, with no network
    #[arg(long, help_heading = "Workspace")]
    pub sandbox: Option<bool>,
    /// Credential variables that commands may see; otherwise they are withheld
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Workspace")]
    pub pass_env: Option<Vec<String>>,
    /// Variables for this session's commands and provider calls
    #[arg(skip)]
    pub env: Option<BTreeMap<String, String>>,

    /// The tools that exist: names, "default" for all, "" for none
    #[arg(long, value_name = "TOOLS", help_heading = "Permissions")]
    pub tools: Option<Vec<String>>,
    /// What runs without asking, such as "Bash(git log *)"; to restrict the set, use --tools
    #[arg(long, visible_alias = "allowedTools", value_name = "RULES", help_heading = "Permissions")]
    pub allowed_tools: Option<Vec<String>>,
    /// What never runs, such as "Read(.env)"
    #[arg(long, visible_alias = "disallowedTools", value_name = "RULES", help_heading = "Permissions")]
    pub disallowed_tools: Option<Vec<String>>,
    /// default, acceptEdits, plan, dontAsk, auto or bypassPermissions
    #[arg(long, value_name = "MODE", help_heading = "Permissions")]
    pub permission_mode: Option<PermissionMode>,
    /// Let set_permission_mode choose bypassPermissions later
    #[arg(long, help_heading = "Permissions")]
    pub allow_dangerously_skip_permissions: Option<bool>,
    /// Whom to ask: "stdio" for the host, or an MCP tool. With nobody, what would ask is denied
    #[arg(long, value_name = "NAME", help_heading = "Permissions")]
    pub permission_prompt_tool: Option<String>,
    /// Whether --permission-prompt-tool is used [default: host]
    #[arg(long, value_name = "WHOM", value_enum, help_heading = "Permissions")]
    pub permission_prompts: Option<PermissionPrompts>,

    /// Settings on top of the settings files
    #[arg(long, value_name = "FILE|JSON", help_heading = "Settings")]
    pub settings: Option<String>,
    /// Whose settings and instructions apply: user, project, local [default: all]
    #[arg(long, value_name = "SOURCES", help_heading = "Settings")]
    pub setting_sources: Option<Vec<String>>,
    /// Settings that beat all others, flags too
    #[arg(long, value_name = "FILE|JSON", help_heading = "Settings")]
    pub managed_settings: Option<String>,
    /// Take .claude/, .mcp.json and instructions from this folder, in place of the workspace's
    #[arg(long, value_name = "DIR", help_heading = "Settings")]
    pub project_config_root: Option<PathBuf>,

    /// MCP servers, as {"mcpServers": {"name": {"command": "..."}}}
    #[arg(long, value_name = "FILE|JSON", help_heading = "Extensions")]
    pub mcp_config: Option<Vec<String>>,
    /// More MCP servers, which `mcp_set_servers` may replace
    #[arg(skip)]
    pub mcp_servers: Option<McpServers>,
    /// Use no MCP servers from files or plugins
    #[arg(long, help_heading = "Extensions")]
    pub strict_mcp_config: Option<bool>,
    /// Add the chrome-devtools-mcp server, which npx fetches
    #[arg(long, help_heading = "Extensions")]
    pub chrome: Option<bool>,
    /// A plugin's folder
    #[arg(long, value_name = "DIR", help_heading = "Extensions")]
    pub plugin_dir: Option<Vec<PathBuf>>,
    /// The same, without its MCP servers
    #[arg(long, value_name = "DIR", help_heading = "Extensions")]
    pub plugin_dir_no_mcp: Option<Vec<PathBuf>>,
    /// The only skills that the model may use [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Extensions")]
    pub skills: Option<Vec<String>>,
    /// No skills and no slash commands: every prompt goes to the model as it is
    #[arg(long, help_heading = "Extensions")]
    pub disable_slash_commands: Option<bool>,

    /// Run this graph of steps, in YAML or JSON, on each prompt
    #[arg(long, value_name = "FILE|JSON", help_heading = "Pipelines")]
    pub pipeline: Option<String>,
    /// Have the model plan each prompt as such a graph, and ask before it runs
    #[arg(long, help_heading = "Pipelines")]
    pub planner: Option<bool>,
    /// Show the plan, and run none of it
    #[arg(long, help_heading = "Pipelines")]
    pub plan_dry_run: Option<bool>,
    /// Run the model's plan without asking
    #[arg(long, help_heading = "Pipelines")]
    pub plan_no_edit: Option<bool>,

    #[serde(flatten)]
    #[schemars(skip)]
    #[arg(skip)]
    pub unknown: Map<String, Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum ApiKind {
    Messages,
    Responses,
    Chat,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum ThinkingDisplay {
    Summarized,
    Omitted,
    Highlights,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum PermissionPrompts {
    Host,
    None,
}
