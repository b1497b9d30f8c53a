// Generated from protocol/schema.json by `npm run generate`. Do not edit.

/**
 * A frame, with the session that it belongs to.
 */
export type RoutedInputFrame = (
  | (PromptFrame & {
      type: "user";
    })
  | {
      type: "control_request";
      request_id: string;
      request: HostRequest;
    }
  | {
      type: "control_response";
      response: ControlResponseOfAnyValue;
    }
  | {
      type: "control_cancel_request";
      request_id: string;
    }
  | {
      type: "keep_alive";
    }
  | {
      type: "update_environment_variables";
      variables: {
        [k: string]: string | null;
      };
      request_id?: string | null;
    }
) & {
  /**
   * Absent for the default session.
   */
  channel?: string | null;
};
export type Role = "user" | "assistant";
export type Content = string | Block[];
export type Block =
  | {
      type: "text";
      text: string;
    }
  | {
      type: "image";
      source: MediaSource;
    }
  | {
      type: "document";
      source: MediaSource;
    }
  | {
      type: "thinking";
      thinking: string;
      signature?: string;
    }
  | {
      type: "redacted_thinking";
      data: string;
    }
  | (ToolUse & {
      type: "tool_use";
    })
  | (ToolResult & {
      type: "tool_result";
    });
export type MediaSource =
  | {
      type: "base64";
      media_type: string;
      data: string;
    }
  | {
      type: "url";
      url: string;
    }
  | {
      type: "text";
      data: string;
    };
/**
 * The most urgent first.
 */
export type Priority = "now" | "next" | "later";
/**
 * Any request of the host's.
 */
export type HostRequest = SessionRequest | StoreRequest | McpRequest;
export type SessionRequest =
  | (Initialize & {
      subtype: "initialize";
    })
  | {
      subtype: "interrupt";
      /**
       * Also settles the prompts that wait, without running them.
       */
      cancel_queued?: boolean;
      /**
       * Stops the turn only if it answers this prompt, so that a late request cannot hit the next one.
       */
      message_uuid?: string | null;
    }
  | {
      subtype: "cancel_async_message";
      message_uuid: string;
    }
  | {
      subtype: "set_model";
      model?: string | null;
    }
  | {
      subtype: "set_max_thinking_tokens";
      max_thinking_tokens?: number | null;
    }
  | {
      subtype: "set_permission_mode";
      mode: PermissionMode;
    }
  | {
      subtype: "stop_task";
      task_id: string;
    }
  | {
      subtype: "reload_skills";
    }
  | {
      subtype: "end_session";
    }
  | {
      subtype: "close";
    };
export type ApiKind = "messages" | "responses" | "chat";
export type Effort = "low" | "medium" | "high" | "xhigh" | "max";
export type ThinkingDisplay = "summarized" | "omitted" | "highlights";
export type PermissionMode = "default" | "acceptEdits" | "plan" | "dontAsk" | "auto" | "bypassPermissions";
export type PermissionPrompts = "host" | "none";
export type OnFailure = "continue" | "block";
/**
 * Requests that read or change what is stored. Their replies may come after those of later requests of other kinds.
 */
export type StoreRequest =
  | {
      subtype: "list_sessions";
      /**
       * By default, this session's workspace.
       */
      cwd?: string | null;
      all_workspaces?: boolean;
      /**
       * 50 by default, and at most 500.
       */
      limit?: number | null;
      cursor?: string | null;
    }
  | {
      subtype: "get_session_messages";
      session_id?: string | null;
      limit?: number | null;
      cursor?: string | null;
    }
  | {
      subtype: "rename_session";
      session_id?: string | null;
      title: string;
    }
  | {
      subtype: "delete_session";
      session_id: string;
    }
  | {
      subtype: "get_context_usage";
    }
  | {
      subtype: "rewind_files";
      user_message_id: string;
      dry_run?: boolean;
      /**
       * Also overwrite files that something else has changed.
       */
      force?: boolean;
    };
export type McpRequest =
  | {
      subtype: "mcp_status";
    }
  | {
      subtype: "mcp_reconnect";
      serverName: string;
    }
  | {
      subtype: "mcp_toggle";
      serverName: string;
      enabled: boolean;
    }
  | {
      subtype: "mcp_set_servers";
      servers: {
        [k: string]: McpServerConfig;
      };
    }
  | {
      subtype: "mcp_message";
      server_name: string;
      message: unknown;
    }
  | {
      subtype: "mcp_read_resource";
      serverName: string;
      uri: string;
    };
export type ControlResponseOfAnyValue =
  | {
      subtype: "success";
      request_id: string;
      response?: unknown;
    }
  | {
      subtype: "error";
      request_id: string;
      error?: string;
    };
/**
 * A frame, with the session that it belongs to.
 */
export type RoutedOutputFrame = (
  | (SystemFrame & {
      type: "system";
    })
  | (AssistantFrame & {
      type: "assistant";
    })
  | (UserFrame & {
      type: "user";
    })
  | (StreamEventFrame & {
      type: "stream_event";
    })
  | (ResultFrame & {
      type: "result";
    })
  | (Receipt & {
      type: "command_lifecycle";
    })
  | (ConversationReset & {
      type: "conversation_reset";
    })
  | (Mirror & {
      type: "transcript_mirror";
    })
  | {
      type: "control_request";
      request_id: string;
      request: AgentRequest;
    }
  | {
      type: "control_response";
      response: ControlResponseOfControlReply;
    }
  | {
      type: "control_cancel_request";
      request_id: string;
    }
  | {
      type: "keep_alive";
    }
  | {
      type: "error";
      request_id?: string | null;
      error: Failure;
    }
) & {
  /**
   * Absent for the default session.
   */
  channel?: string | null;
};
export type McpState = "pending" | "connected" | "failed" | "disabled";
export type Activity = "requesting" | "compacting";
export type CompactResult = "success" | "failed";
export type CompactTrigger = "manual" | "auto";
export type SessionState = ("idle" | "running") | "requires_action";
/**
 * The coarser classes that stream-json hosts know API failures by.
 */
export type ApiErrorKind =
  | "authentication_failed"
  | "billing_error"
  | "rate_limit"
  | "overloaded"
  | "invalid_request"
  | "model_not_found"
  | "server_error"
  | "unknown";
/**
 * What made a decision.
 */
export type Decider = ("rule" | "mode" | "host" | "hook") | "judge" | "no_approver" | "error";
export type TaskKind = "local_bash" | "local_agent";
export type TaskStatus = "completed" | "failed" | "killed";
export type TaskOutcome = "completed" | "failed" | "stopped";
export type HookEvent =
  | "PreToolUse"
  | "PostToolUse"
  | "PostToolUseFailure"
  | "PostToolBatch"
  | "PermissionRequest"
  | "UserPromptSubmit"
  | "Stop"
  | "SessionStart"
  | "SessionEnd"
  | "SubagentStart"
  | "SubagentStop"
  | "PreCompact"
  | "PostCompact"
  | "Notification";
export type HookOutcome = "success" | "error" | "cancelled";
export type NoticeLevel = "warning";
/**
 * Names a frame and its session.
 */
export type SystemFrame = (
  | (TurnInit & {
      subtype: "init";
    })
  | {
      subtype: "status";
      status?: Activity | null;
      permissionMode?: PermissionMode | null;
      compact_result?: CompactResult | null;
    }
  | {
      subtype: "compact_boundary";
      compact_metadata: CompactMetadata;
    }
  | {
      subtype: "session_state_changed";
      state: SessionState;
      /**
       * Meant for the SDK, which hides it from its program.
       */
      sdk_host_only?: boolean;
    }
  | {
      subtype: "api_retry";
      attempt: number;
      max_retries: number;
      retry_delay_ms: number;
      error_status?: number | null;
      error: ApiErrorKind;
      message: string;
    }
  | {
      subtype: "permission_denied";
      tool_name: string;
      tool_use_id: string;
      message: string;
      decision_reason_type: Decider;
    }
  | {
      subtype: "task_started";
      task_id: string;
      description: string;
      tool_use_id: string;
      task_type: TaskKind;
      is_backgrounded: boolean;
    }
  | {
      subtype: "task_progress";
      task_id: string;
      tool_use_id: string;
      description: string;
      usage: TaskUsage;
      last_tool_name: string;
    }
  | {
      subtype: "task_updated";
      task_id: string;
      patch: TaskPatch;
    }
  | {
      subtype: "task_notification";
      task_id: string;
      tool_use_id: string;
      status: TaskOutcome;
      output_file: string;
      summary: string;
      usage?: TaskUsage | null;
    }
  | (HookRun & {
      subtype: "hook_started";
    })
  | {
      subtype: "hook_response";
      hook_id: string;
      /**
       * The event and its subject, such as `PreToolUse:Bash`.
       */
      hook_name: string;
      hook_event: HookEvent;
      output: string;
      stdout: string;
      stderr: string;
      exit_code?: number | null;
      outcome: HookOutcome;
    }
  | {
      subtype: "informational";
      content: string;
      level: NoticeLevel;
    }
) & {
  uuid: string;
  session_id: string;
};
export type MessageKind = "message";
export type ResultKind =
  | "success"
  | "error_during_execution"
  | "error_max_turns"
  | "error_max_budget_usd"
  | "error_max_structured_output_retries";
export type PipelineStatus = "completed" | "failed" | "input_required" | "canceled";
export type PipelineWait = "plan" | "confirmation" | "resume";
export type StepStatus = "pending" | "completed" | "failed" | "skipped" | "canceled";
/**
 * A stable name for a cause. Later versions may add names.
 */
export type ErrorCode =
  | "invalid_json"
  | "invalid_frame"
  | "line_too_long"
  | "unsupported_request"
  | "invalid_option"
  | "invalid_prompt"
  | "queue_full"
  | "unknown_channel"
  | "too_many_sessions"
  | "session_not_found"
  | "session_ambiguous"
  | "session_elsewhere"
  | "message_not_found"
  | "resume_rejected"
  | "rewind_conflict"
  | "rewind_incomplete"
  | "session_exists"
  | "session_busy"
  | "session_ended"
  | "store_failed"
  | "interrupted"
  | "terminated"
  | "max_turns"
  | "budget_exhausted"
  | "timeout"
  | "authentication_failed"
  | "forbidden"
  | "billing_error"
  | "rate_limit"
  | "overloaded"
  | "server_error"
  | "network_error"
  | "invalid_request"
  | "model_not_found"
  | "context_overflow"
  | "output_limit"
  | "refusal"
  | "invalid_reply"
  | "invalid_output"
  | "replay_exhausted"
  | "mcp_failed"
  | "step_failed"
  | "internal_error";
export type TerminalReason =
  | "completed"
  | "api_error"
  | "aborted_streaming"
  | "aborted_tools"
  | "max_turns"
  | "budget_exhausted"
  | "structured_output_retry_exhausted"
  | "hook_stopped"
  | "tool_deferred";
export type PromptState = ("queued" | "started") | "completed" | "cancelled";
export type AgentRequest =
  | (CanUseTool & {
      subtype: "can_use_tool";
    })
  | {
      subtype: "hook_callback";
      callback_id: string;
      input: HookInput;
      tool_use_id?: string | null;
    }
  | {
      subtype: "mcp_message";
      server_name: string;
      message: unknown;
    }
  | {
      subtype: "elicitation";
      mcp_server_name: string;
      message: string;
      mode: string;
      requested_schema: unknown;
    };
export type PermissionUpdate = (
  | {
      type: "addRules";
      rules: RuleValue[];
      behavior: Behavior;
    }
  | {
      type: "replaceRules";
      rules: RuleValue[];
      behavior: Behavior;
    }
  | {
      type: "removeRules";
      rules: RuleValue[];
      behavior: Behavior;
    }
  | {
      type: "setMode";
      mode: PermissionMode;
    }
  | {
      type: "addDirectories";
      directories: string[];
    }
  | {
      type: "removeDirectories";
      directories: string[];
    }
) & {
  destination?: Destination;
};
export type Behavior = "allow" | "ask" | "deny";
/**
 * Where a rule lives. An update applies at once; for a settings file it is also saved.
 */
export type Destination = "session" | "cliArg" | "localSettings" | "projectSettings" | "userSettings";
export type ControlResponseOfControlReply =
  | {
      subtype: "success";
      request_id: string;
      response?: ControlReply | null;
    }
  | {
      subtype: "error";
      request_id: string;
      error?: string;
    };
/**
 * The `response` to a request of the host's.
 */
export type ControlReply =
  | Initialized
  | {
      /**
       * The uuids of the prompts that will still run.
       */
      still_queued: string[];
      cancelled: string[];
    }
  | {
      model: string;
    }
  | {
      mode: PermissionMode;
    }
  | {
      applied: string[];
    }
  | {
      cancelled: boolean;
    }
  | SessionPage
  | MessagePage
  | ContextUsage
  | Rewind
  | {
      mcpServers: McpServerStatus[];
    }
  | McpChanges
  | {
      skills: SlashCommand[];
    }
  | {
      contents: unknown[];
    }
  | Empty;
/**
 * Where a server was named.
 */
export type McpScope = ("user" | "project" | "plugin" | "flag") | "dynamic";
/**
 * The host's answer. Anything that does not parse as one denies.
 */
export type Approval =
  | {
      behavior: "allow";
      /**
       * Runs in place of the model's input, unless a deny rule names it.
       */
      updatedInput?: unknown;
      updatedPermissions?: PermissionUpdate[] | null;
    }
  | {
      behavior: "deny";
      /**
       * Shown to the model.
       */
      message?: string | null;
      /**
       * Also ends the turn.
       */
      interrupt?: boolean | null;
    };
export type HookDecision = "approve" | "block";
/**
 * Among several hooks, the last of these that any gives counts.
 */
export type HookPermission = ("allow" | "ask" | "deny") | "defer";
/**
 * The `event` of a `stream_event` frame that does not come from a model.
 */
export type OwnStreamEvent = PipelineEvent & {
  type: "pipeline_event";
};
/**
 * It is in the journal before it is sent.
 */
export type PipelineEvent =
  | {
      subtype: "planned";
      plan: PipelinePlan;
      needs_approval: boolean;
    }
  | {
      subtype: "confirmed";
      step?: string | null;
    }
  | {
      subtype: "resumed";
    }
  | {
      subtype: "step_started";
      step: string;
      task_id: string;
    }
  | (StepReport & {
      subtype: "step_ended";
    })
  | (PipelineStop & {
      subtype: "stopped";
    });

/**
 * helmline's stream-json protocol: one JSON object a line, each way.
 */
export interface HelmlineProtocol {
  /**
   * A line on stdin.
   */
  input: RoutedInputFrame;
  /**
   * A line on stdout.
   */
  output: RoutedOutputFrame;
  /**
   * The `response` that answers `can_use_tool`.
   */
  approval: Approval;
  /**
   * The `response` that answers `hook_callback`.
   */
  hook_output: HookOutput;
  /**
   * The `event` of a pipeline's `stream_event`.
   */
  own_stream_event: OwnStreamEvent;
}
export interface UserMessage {
  role: Role;
  content: Content;
}
export interface ToolUse {
  id: string;
  name: string;
  input?: unknown;
}
export interface ToolResult {
  tool_use_id: string;
  content?: Content;
  is_error?: boolean;
}
/**
 * A prompt. By default each one gets a turn and a `result` of its own, in the order sent.
 */
export interface PromptFrame {
  message: UserMessage;
  /**
   * Comes back on the result.
   */
  request_id?: string | null;
  /**
   * Comes back on the result. A repeated one starts no turn, so a prompt can be resent safely.
   */
  uuid?: string | null;
  /**
   * Comes back on the result.
   */
  origin?: unknown;
  priority?: Priority | null;
  /**
   * False adds it to the conversation and calls no model.
   */
  shouldQuery?: boolean | null;
  /**
   * True sends it as it is, even if it reads like a slash command.
   */
  client_composed?: boolean | null;
}
/**
 * A session's options. Each is the flag of the same name. Null means unset.
 */
export interface Options {
  /**
   * Send `stream_event` frames while a reply arrives
   */
  include_partial_messages?: boolean | null;
  /**
   * A JSON Schema that the answer must fit; it comes in the result's structured_output
   */
  json_schema?: unknown;
  /**
   * Send each prompt back, with its uuid, once it is stored
   */
  replay_user_messages?: boolean | null;
  /**
   * Send a frame when the session becomes running, requires_action or idle
   */
  include_session_state?: boolean | null;
  /**
   * Send a frame when a command hook starts and ends
   */
  include_hook_events?: boolean | null;
  /**
   * Send a foreground subagent's text and thinking, beside its calls
   */
  forward_subagent_text?: boolean | null;
  /**
   * Send the journal's new rows as `transcript_mirror` frames
   */
  session_mirror?: boolean | null;
  /**
   * A model id, PROVIDER:ID, or an alias: sonnet, opus, haiku, fable
   */
  model?: string | null;
  /**
   * anthropic, openai, openrouter, minimax, alibabacloud, deepseek, gemini, ollama, or local for any
   * OpenAI-compatible server [default: the profile's, else by model name, else by key]
   */
  provider?: string | null;
  /**
   * The provider's endpoint
   */
  base_url?: string | null;
  /**
   * The API to speak there [default: the provider's own]
   */
  api?: ApiKind | null;
  /**
   * A profile in config.toml
   */
  profile?: string | null;
  /**
   * Takes over for the rest of a prompt when the model is overloaded, broken or missing
   */
  fallback_model?: string | null;
  /**
   * How hard the model works
   */
  effort?: Effort | null;
  /**
   * Let the model think, where it can [default: true]
   */
  thinking_enabled?: boolean | null;
  /**
   * A budget for thinking, where the model takes one; 0 turns thinking off
   */
  max_thinking_tokens?: number | null;
  /**
   * Whether the Messages API sends the text of thinking [default: summarized]
   */
  thinking_display?: ThinkingDisplay | null;
  /**
   * Tokens that the model should pace a task by (Messages API)
   */
  task_budget?: number | null;
  /**
   * Beta features to ask the Messages API for
   */
  betas?: string[] | null;
  /**
   * Write the model's replies to a file that --replay plays back
   */
  record?: string | null;
  /**
   * Play model replies from a JSONL file; tools and permissions stay real
   */
  replay?: string | null;
  /**
   * Model replies for one prompt [default: 200]
   */
  max_turns?: number | null;
  /**
   * Make no more model calls once this much is spent since the session opened
   */
  max_budget_usd?: number | null;
  /**
   * Time for one prompt [default: none]
   */
  timeout?: number | null;
  /**
   * Silence from the provider before a call counts as failed [default: 300]
   */
  idle_timeout?: number | null;
  /**
   * Retries of a failed model call [default: 8]
   */
  max_retries?: number | null;
  /**
   * Tokens in one reply [default: the provider's; for the Messages API, the model's limit, at most 64000]
   */
  max_output_tokens?: number | null;
  /**
   * The model's context window, for compacting in time [default: known for known models]
   */
  context_window?: number | null;
  /**
   * Read-only calls that run at once [default: 4]
   */
  max_parallel_tools?: number | null;
  /**
   * Replace the built-in prompt; the repository's instructions stay
   */
  system_prompt?: string | null;
  /**
   * The same, from a file
   */
  system_prompt_file?: string | null;
  /**
   * Add to the system prompt
   */
  append_system_prompt?: string | null;
  /**
   * Take this agent's prompt, tools and model for the session
   */
  agent?: string | null;
  /**
   * More agents, as {"name": {"description": "...", "prompt": "..."}}
   */
  agents?: {
    [k: string]: AgentDefinition;
  } | null;
  /**
   * A file in output-styles/ to add to the system prompt
   */
  output_style?: string | null;
  /**
   * Download from the provider's Files API into the workspace, before the first prompt
   */
  file?: string[] | null;
  /**
   * Discover nothing: no settings, instructions, skills or servers, only what flags name
   */
  bare?: boolean | null;
  /**
   * The id for a new session
   */
  session_id?: string | null;
  /**
   * Go on with the session that was last used in this workspace
   */
  continue?: boolean | null;
  /**
   * Go on with a stored session, by its id, the start of its id, or its name
   */
  resume?: string | null;
  /**
   * Go on in a copy, and leave the stored session as it is
   */
  fork_session?: boolean | null;
  /**
   * Go on from this message, without what came after it
   */
  resume_session_at?: string | null;
  /**
   * Refuse that, unless all that came after is this prompt's turn
   */
  resume_drops_turn?: string | null;
  /**
   * Do not tell the model which of its files have changed meanwhile
   */
  resume_ignore_stale?: boolean | null;
  /**
   * A name to resume the session by
   */
  name?: string | null;
  /**
   * Store no journal
   */
  no_session_persistence?: boolean | null;
  /**
   * Keep sessions in this PostgreSQL database, postgres://USER:PASSWORD@HOST/NAME [default: in files]
   */
  session_store?: string | null;
  /**
   * The workspace [default: the current folder]
   */
  workdir?: string | null;
  /**
   * More folders that count as the workspace
   */
  add_dir?: string[] | null;
  /**
   * Let the repository's settings widen permissions and change the environment
   */
  trust?: boolean | null;
  /**
   * Confine commands to the workspace, with no network
   */
  sandbox?: boolean | null;
  /**
   * Credential variables that commands may see; otherwise they are withheld
   */
  pass_env?: string[] | null;
  /**
   * Variables for this session's commands and provider calls
   */
  env?: {
    [k: string]: string;
  } | null;
  /**
   * The tools that exist: names, "default" for all, "" for none
   */
  tools?: string[] | null;
  /**
   * What runs without asking, such as "Bash(git log *)"; to restrict the set, use --tools
   */
  allowed_tools?: string[] | null;
  /**
   * What never runs, such as "Read(.env)"
   */
  disallowed_tools?: string[] | null;
  /**
   * default, acceptEdits, plan, dontAsk, auto or bypassPermissions
   */
  permission_mode?: PermissionMode | null;
  /**
   * Let set_permission_mode choose bypassPermissions later
   */
  allow_dangerously_skip_permissions?: boolean | null;
  /**
   * Whom to ask: "stdio" for the host, or an MCP tool. With nobody, what would ask is denied
   */
  permission_prompt_tool?: string | null;
  /**
   * Whether --permission-prompt-tool is used [default: host]
   */
  permission_prompts?: PermissionPrompts | null;
  /**
   * Settings on top of the settings files
   */
  settings?: string | null;
  /**
   * Whose settings and instructions apply: user, project, local [default: all]
   */
  setting_sources?: string[] | null;
  /**
   * Settings that beat all others, flags too
   */
  managed_settings?: string | null;
  /**
   * Take .claude/, .mcp.json and instructions from this folder, in place of the workspace's
   */
  project_config_root?: string | null;
  /**
   * MCP servers, as {"mcpServers": {"name": {"command": "..."}}}
   */
  mcp_config?: string[] | null;
  /**
   * More MCP servers, which `mcp_set_servers` may replace
   */
  mcp_servers?: {
    [k: string]: McpServerConfig;
  } | null;
  /**
   * Use no MCP servers from files or plugins
   */
  strict_mcp_config?: boolean | null;
  /**
   * Add the chrome-devtools-mcp server, which npx fetches
   */
  chrome?: boolean | null;
  /**
   * A plugin's folder
   */
  plugin_dir?: string[] | null;
  /**
   * The same, without its MCP servers
   */
  plugin_dir_no_mcp?: string[] | null;
  /**
   * The only skills that the model may use [default: all]
   */
  skills?: string[] | null;
  /**
   * No skills and no slash commands: every prompt goes to the model as it is
   */
  disable_slash_commands?: boolean | null;
  /**
   * Run this graph of steps, in YAML or JSON, on each prompt
   */
  pipeline?: string | null;
  /**
   * Have the model plan each prompt as such a graph, and ask before it runs
   */
  planner?: boolean | null;
  /**
   * Show the plan, and run none of it
   */
  plan_dry_run?: boolean | null;
  /**
   * Run the model's plan without asking
   */
  plan_no_edit?: boolean | null;
}
export interface AgentDefinition {
  /**
   * Tells the model when to use it.
   */
  description: string;
  /**
   * Its system prompt.
   */
  prompt: string;
  /**
   * The tools that it has. By default, all of its parent's.
   */
  tools?: string[] | null;
  /**
   * Deny rules, on top of its parent's.
   */
  disallowedTools?: string[] | null;
  /**
   * By default, or with `inherit`, its parent's.
   */
  model?: string | null;
  /**
   * Skills whose text it starts with.
   */
  skills?: string[] | null;
  /**
   * Names of the session's servers, or `{name: config}` for servers of its own.
   */
  mcpServers?: unknown[] | null;
  maxTurns?: number | null;
  background?: boolean | null;
  /**
   * A number in its place is passed over.
   */
  effort?: Effort | null;
  /**
   * Applies only where it is stricter than its parent's.
   */
  permissionMode?: PermissionMode | null;
  /**
   * Command hooks, as in settings.
   */
  hooks?: unknown;
}
/**
 * `${NAME}` and `${NAME:-default}` stand for variables.
 */
export interface McpServerConfig {
  /**
   * `stdio`, `http`, or `sdk` for one inside the host. By default `http` with a `url`, and else `stdio`.
   */
  type?: string | null;
  /**
   * Hosts repeat it here. The key counts.
   */
  name?: string | null;
  command?: string | null;
  args?: string[] | null;
  env?: {
    [k: string]: string;
  } | null;
  /**
   * By default, the workspace.
   */
  cwd?: string | null;
  url?: string | null;
  headers?: {
    [k: string]: string;
  } | null;
  /**
   * It does not start until `mcp_toggle` enables it.
   */
  disabled?: boolean | null;
  /**
   * Milliseconds for one call; an hour by default.
   */
  timeout?: number | null;
  /**
   * `[{"name", "permission_policy"}]`, where `always_deny` and `always_ask` act as rules.
   */
  tools?: unknown;
}
export interface HookMatcher {
  /**
   * Names such as `Read|Edit`, or a regular expression, for the tool's name or the event's `source` or `trigger`.
   */
  matcher?: string | null;
  hookCallbackIds: string[];
  /**
   * Seconds; 600 by default.
   */
  timeout?: number | null;
  /**
   * A PreToolUse or PermissionRequest hook always blocks when it fails. Others do with `block`.
   */
  onFailure?: OnFailure | null;
}
export interface LocalPlugin {
  path: string;
  skipMcpDiscovery?: boolean | null;
}
/**
 * Optional. If it sets anything, it must be the session's first frame.
 */
export interface Initialize {
  /**
   * The workspace, as an absolute path.
   */
  cwd?: string | null;
  model?: string | null;
  /**
   * These win over launch flags.
   */
  options?: Options | null;
  /**
   * Parts that together replace the built-in prompt.
   */
  systemPrompt?: string[] | null;
  appendSystemPrompt?: string | null;
  hooks?: {
    [k: string]: HookMatcher[];
  } | null;
  /**
   * Names of MCP servers that run inside the host.
   */
  sdkMcpServers?: string[] | null;
  jsonSchema?: unknown;
  /**
   * The session's name.
   */
  title?: string | null;
  /**
   * As `--settings`: an object, or the path of a file.
   */
  settings?: unknown;
  agents?: {
    [k: string]: AgentDefinition;
  } | null;
  mcpServers?: {
    [k: string]: McpServerConfig;
  } | null;
  plugins?: LocalPlugin[] | null;
  /**
   * The only skills that the model may use.
   */
  skills?: string[] | null;
  forwardSubagentText?: boolean | null;
  /**
   * More about those of `sdkMcpServers`.
   */
  sdkMcpServerConfigs?: {
    [k: string]: McpServerConfig;
  } | null;
}
export interface McpServerState {
  name: string;
  status: McpState;
}
export interface PluginPath {
  name: string;
  path: string;
}
export interface TurnInit {
  cwd: string;
  model: string;
  permissionMode: PermissionMode;
  /**
   * The variable that holds the key, or `none`.
   */
  apiKeySource: string;
  /**
   * The release of the base protocol that helmline follows, for hosts that check it.
   */
  claude_code_version: string;
  helmline_version: string;
  output_style: string;
  tools: string[];
  slash_commands: string[];
  agents: string[];
  skills: string[];
  mcp_servers: McpServerState[];
  plugins: PluginPath[];
}
export interface CompactMetadata {
  trigger: CompactTrigger;
  pre_tokens: number;
  /**
   * An estimate.
   */
  post_tokens: number;
}
export interface TaskUsage {
  total_tokens: number;
  tool_uses: number;
  duration_ms: number;
}
export interface TaskPatch {
  status: TaskStatus;
  /**
   * Milliseconds since 1970.
   */
  end_time: number;
}
/**
 * One run of a command hook.
 */
export interface HookRun {
  hook_id: string;
  /**
   * The event and its subject, such as `PreToolUse:Bash`.
   */
  hook_name: string;
  hook_event: HookEvent;
}
export interface AssistantMessage {
  /**
   * Shared by the frames of one reply.
   */
  id: string;
  type: MessageKind;
  role: Role;
  model: string;
  content: Block[];
  /**
   * Null: the reason is on the `result`.
   */
  stop_reason?: string | null;
  /**
   * Of the whole reply, so count it once for each `id`.
   */
  usage: Usage;
}
/**
 * Token counts. `input_tokens` leaves out what was read from or written to the cache.
 */
export interface Usage {
  input_tokens?: number;
  output_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
}
/**
 * One block of a reply. It is in the journal, under the same `uuid`, before it is sent.
 */
export interface AssistantFrame {
  message: AssistantMessage;
  parent_tool_use_id?: string | null;
  /**
   * Set on the message that helmline writes in place of a reply that failed.
   */
  error?: ApiErrorKind | null;
  /**
   * The reply was interrupted, and this is what had arrived.
   */
  aborted?: boolean;
  uuid: string;
  session_id: string;
}
/**
 * A tool's result, a note of an interrupt, a summary, or a prompt sent back.
 */
export interface UserFrame {
  message: UserMessage;
  parent_tool_use_id?: string | null;
  /**
   * Details for display, whose shape depends on the tool. For a failure, a string.
   */
  tool_use_result?: unknown;
  /**
   * The host's own prompt, sent back once it is stored.
   */
  isReplay?: boolean;
  /**
   * Written by helmline.
   */
  isSynthetic?: boolean;
  uuid: string;
  session_id: string;
}
/**
 * A Messages API event, whichever provider is in use, or a `pipeline_event`. The former are provisional: `api_retry`
 * voids those of its reply.
 */
export interface StreamEventFrame {
  event: unknown;
  parent_tool_use_id?: string | null;
  uuid: string;
  session_id: string;
}
export interface PipelineReport {
  status: PipelineStatus;
  /**
   * With `input_required`: what the next prompt answers.
   */
  waiting_for?: PipelineWait | null;
  /**
   * The step that needs confirmation.
   */
  step?: string | null;
  /**
   * A later prompt can take the run up again.
   */
  resumable: boolean;
  /**
   * Absent if the planner wrote none.
   */
  plan?: PipelinePlan | null;
  /**
   * In the plan's order. An output over its share of 256 KiB is only in its `step_ended` event.
   */
  steps: StepReport[];
}
export interface PipelinePlan {
  description?: string | null;
  steps: PlanStep[];
}
export interface PlanStep {
  /**
   * Letters, digits, `-` and `_`.
   */
  id: string;
  prompt: string;
  /**
   * The steps that must complete first. It is given their outputs.
   */
  needs?: string[];
  /**
   * By default, all. Steps that have only read-only tools run side by side.
   */
  tools?: string[] | null;
  /**
   * By default, the session's.
   */
  model?: string | null;
  /**
   * A JSON Schema that its output must fit.
   */
  output_schema?: unknown;
  /**
   * Stop before this step, until the user says yes.
   */
  confirm?: boolean;
}
export interface StepReport {
  step: string;
  status: StepStatus;
  /**
   * Its report, or the value that fits its `output_schema`.
   */
  output?: unknown;
  error?: string | null;
}
export interface ModelUsage {
  inputTokens: number;
  outputTokens: number;
  cacheReadInputTokens: number;
  cacheCreationInputTokens: number;
  webSearchRequests: number;
  costUSD?: number | null;
  contextWindow?: number | null;
  maxOutputTokens?: number | null;
}
export interface PermissionDenial {
  tool_name: string;
  tool_use_id: string;
  tool_input: unknown;
}
/**
 * Every accepted prompt is named in exactly one of these.
 */
export interface ResultFrame {
  subtype: ResultKind;
  is_error: boolean;
  /**
   * The final reply's text. On a failure: the last text that the model wrote, if any.
   */
  result?: string | null;
  errors?: string[];
  /**
   * With `json_schema`, every success has this, and it fits the schema.
   */
  structured_output?: unknown;
  /**
   * The call that a hook put off.
   */
  deferred_tool_use?: ToolUse | null;
  /**
   * How the pipeline stands, if the prompt was for one.
   */
  pipeline?: PipelineReport | null;
  /**
   * Set on every failure.
   */
  error_code?: ErrorCode | null;
  api_error_status?: number | null;
  terminal_reason?: TerminalReason | null;
  stop_reason?: string | null;
  /**
   * Model replies in this turn.
   */
  num_turns: number;
  duration_ms: number;
  duration_api_ms: number;
  /**
   * This turn's tokens, with those of failed attempts.
   */
  usage: Usage;
  /**
   * A provider did not report all that it used, so `usage` and the costs are lower bounds.
   */
  usage_incomplete: boolean;
  /**
   * Null if the model has no known price.
   */
  turn_cost_usd?: number | null;
  /**
   * The session's cost so far, across resumes. Null if one of its models has no known price.
   */
  total_cost_usd?: number | null;
  /**
   * The session's totals, by model.
   */
  modelUsage: {
    [k: string]: ModelUsage;
  };
  permission_denials: PermissionDenial[];
  /**
   * Prompts that still wait.
   */
  queued_turn_count: number;
  request_id?: string | null;
  /**
   * Of every prompt that this settles: the one that began the turn, and those that joined it.
   */
  request_ids?: string[];
  user_message_uuid?: string | null;
  user_message_uuids?: string[];
  origin?: unknown;
  uuid: string;
  session_id: string;
}
/**
 * Where a prompt that has a `uuid` stands.
 */
export interface Receipt {
  command_uuid: string;
  state: PromptState;
  uuid: string;
  session_id: string;
}
/**
 * `/clear` ended the session of this frame. Later frames carry the new id.
 */
export interface ConversationReset {
  new_conversation_id: string;
  uuid: string;
  session_id: string;
}
/**
 * Rows that have just been added to a journal, with `session_mirror`. A turn's come before its result.
 */
export interface Mirror {
  filePath: string;
  entries: unknown[];
  uuid: string;
  session_id: string;
}
export interface RuleValue {
  toolName: string;
  /**
   * What stands between the parentheses.
   */
  ruleContent?: string | null;
}
/**
 * Sent only with `permission_prompt_tool: "stdio"`.
 */
export interface CanUseTool {
  tool_name: string;
  input: unknown;
  tool_use_id: string;
  /**
   * Where a path outside the workspace really leads.
   */
  blocked_path?: string | null;
  decision_reason: string;
  /**
   * Set if a subagent makes the call.
   */
  agent_id?: string | null;
  /**
   * Updates that would let such a call run without asking. The host may send them back in `updatedPermissions`.
   */
  permission_suggestions: PermissionUpdate[];
}
/**
 * Each event sets the fields that concern it.
 */
export interface HookInput {
  hook_event_name: HookEvent;
  session_id: string;
  /**
   * Empty if the journal is no file.
   */
  transcript_path: string;
  cwd: string;
  permission_mode: PermissionMode;
  /**
   * These two are set inside a subagent.
   */
  agent_id?: string | null;
  agent_type?: string | null;
  tool_name?: string | null;
  tool_input?: unknown;
  tool_use_id?: string | null;
  tool_response?: unknown;
  tool_calls?: unknown[] | null;
  error?: string | null;
  is_interrupt?: boolean | null;
  permission_suggestions?: PermissionUpdate[] | null;
  prompt?: string | null;
  stop_hook_active?: boolean | null;
  last_assistant_message?: string | null;
  agent_transcript_path?: string | null;
  /**
   * `startup`, `resume`, `fork`, `clear` or `compact`.
   */
  source?: string | null;
  /**
   * `manual` or `auto`.
   */
  trigger?: string | null;
  custom_instructions?: string | null;
  compact_summary?: string | null;
  message?: string | null;
  notification_type?: string | null;
  reason?: string | null;
}
export interface Initialized {
  protocol_version: number;
  /**
   * What this build can do beyond the base protocol.
   */
  capabilities: string[];
  helmline_version: string;
  session_id: string;
  cwd: string;
  model: string;
  models: ModelChoice[];
  commands: SlashCommand[];
  agents: AgentInfo[];
  output_style: string;
  available_output_styles: string[];
  account: Account;
  claude_code_version: string;
  session_state: SessionState;
  pid: number;
  /**
   * A session opens only if all its settings apply.
   */
  settings_applied: boolean;
  mcp_servers_applied: boolean;
  plugins_applied: boolean;
  hook_on_failure_supported: boolean;
  /**
   * Keys of `options` that this version does not know.
   */
  ignored_options: string[];
}
export interface ModelChoice {
  value: string;
  displayName: string;
  description: string;
}
export interface SlashCommand {
  name: string;
  description: string;
  argumentHint: string;
}
export interface AgentInfo {
  name: string;
  description: string;
}
export interface Account {
  /**
   * The variable that holds the key, or `none`.
   */
  apiKeySource: string;
}
export interface SessionPage {
  /**
   * The last used first.
   */
  sessions: SessionInfo[];
  /**
   * Null on the last page.
   */
  next_cursor?: string | null;
}
export interface SessionInfo {
  session_id: string;
  name?: string | null;
  /**
   * Its first 200 bytes.
   */
  first_prompt?: string | null;
  /**
   * The workspace that it began in.
   */
  cwd?: string | null;
  /**
   * Milliseconds since 1970.
   */
  created_at?: number | null;
  last_modified: number;
  size_bytes: number;
}
export interface MessagePage {
  /**
   * The oldest first.
   */
  messages: StoredMessage[];
  /**
   * Null on the last page.
   */
  next_cursor?: string | null;
}
export interface StoredMessage {
  type: Role;
  uuid: string;
  timestamp?: string | null;
  message: unknown;
  tool_use_result?: unknown;
  /**
   * It stands for all before it in the model's view.
   */
  is_compact_summary: boolean;
  /**
   * It was too large for a page, so its long strings are cut.
   */
  truncated: boolean;
}
/**
 * The total is the provider's last count, plus an estimate for what came since.
 */
export interface ContextUsage {
  categories: ContextCategory[];
  totalTokens: number;
  /**
   * Null if the model's window is not known.
   */
  maxTokens?: number | null;
  rawMaxTokens?: number | null;
  percentage?: number | null;
  model: string;
  isAutoCompactEnabled: boolean;
  autoCompactThreshold?: number | null;
  /**
   * These are for hosts that expect them. They are empty.
   */
  apiUsage?: unknown;
  gridRows: unknown[];
  memoryFiles: unknown[];
  mcpTools: unknown[];
  agents: unknown[];
}
export interface ContextCategory {
  name: string;
  tokens: number;
  color: string;
  kind: string;
}
export interface Rewind {
  canRewind: boolean;
  filesChanged: string[];
  /**
   * Lines that the rewind adds and removes.
   */
  insertions: number;
  deletions: number;
  /**
   * Files that something other than Edit or Write has changed. Only `force` overwrites them.
   */
  conflicts: string[];
}
export interface McpServerStatus {
  name: string;
  status: McpState;
  scope: McpScope;
  /**
   * Without `env` and `headers`, which often hold credentials.
   */
  config: McpServerConfig;
  serverInfo?: unknown;
  error?: string | null;
  tools: McpToolInfo[];
}
export interface McpToolInfo {
  /**
   * As the server knows it.
   */
  name: string;
  annotations: unknown;
}
export interface McpChanges {
  added: string[];
  removed: string[];
  errors: {
    [k: string]: string;
  };
}
export interface Empty {}
export interface Failure {
  code: ErrorCode;
  message: string;
  retryable: boolean;
  /**
   * The HTTP status, where a provider sent one.
   */
  status?: number | null;
}
/**
 * A hook's answer. Every field is optional.
 */
export interface HookOutput {
  /**
   * False ends the turn.
   */
  continue?: boolean | null;
  stopReason?: string | null;
  /**
   * `block` denies a call, rejects a prompt, or keeps the turn from stopping.
   */
  decision?: HookDecision | null;
  reason?: string | null;
  /**
   * Shown to the user.
   */
  systemMessage?: string | null;
  hookSpecificOutput?: HookSpecificOutput | null;
}
export interface HookSpecificOutput {
  hookEventName?: HookEvent | null;
  /**
   * Told to the model.
   */
  additionalContext?: string | null;
  /**
   * For PreToolUse. A deny rule still wins over `allow`.
   */
  permissionDecision?: HookPermission | null;
  permissionDecisionReason?: string | null;
  updatedInput?: unknown;
  /**
   * For PostToolUse: what the model gets in place of the tool's output.
   */
  updatedToolOutput?: unknown;
  /**
   * For UserPromptSubmit: names the session.
   */
  sessionTitle?: string | null;
  /**
   * For PermissionRequest: answers in place of `can_use_tool`.
   */
  decision?: Approval | null;
}
export interface PipelineStop {
  status: PipelineStatus;
  /**
   * With `input_required`: what the next prompt answers.
   */
  waiting_for?: PipelineWait | null;
  /**
   * The step that needs confirmation.
   */
  step?: string | null;
  /**
   * A later prompt can take the run up again.
   */
  resumable: boolean;
}
/**
 * `Options`, as the SDK spells them.
 */
export interface AgentOptions {
  /**
   * Send `stream_event` frames while a reply arrives
   */
  includePartialMessages?: boolean | null;
  /**
   * A JSON Schema that the answer must fit; it comes in the result's structured_output
   */
  jsonSchema?: unknown;
  /**
   * Send each prompt back, with its uuid, once it is stored
   */
  replayUserMessages?: boolean | null;
  /**
   * Send a frame when the session becomes running, requires_action or idle
   */
  includeSessionState?: boolean | null;
  /**
   * Send a frame when a command hook starts and ends
   */
  includeHookEvents?: boolean | null;
  /**
   * Send a foreground subagent's text and thinking, beside its calls
   */
  forwardSubagentText?: boolean | null;
  /**
   * Send the journal's new rows as `transcript_mirror` frames
   */
  sessionMirror?: boolean | null;
  /**
   * A model id, PROVIDER:ID, or an alias: sonnet, opus, haiku, fable
   */
  model?: string | null;
  /**
   * anthropic, openai, openrouter, minimax, alibabacloud, deepseek, gemini, ollama, or local for any
   * OpenAI-compatible server [default: the profile's, else by model name, else by key]
   */
  provider?: string | null;
  /**
   * The provider's endpoint
   */
  baseUrl?: string | null;
  /**
   * The API to speak there [default: the provider's own]
   */
  api?: ApiKind | null;
  /**
   * A profile in config.toml
   */
  profile?: string | null;
  /**
   * Takes over for the rest of a prompt when the model is overloaded, broken or missing
   */
  fallbackModel?: string | null;
  /**
   * How hard the model works
   */
  effort?: Effort | null;
  /**
   * Let the model think, where it can [default: true]
   */
  thinkingEnabled?: boolean | null;
  /**
   * A budget for thinking, where the model takes one; 0 turns thinking off
   */
  maxThinkingTokens?: number | null;
  /**
   * Whether the Messages API sends the text of thinking [default: summarized]
   */
  thinkingDisplay?: ThinkingDisplay | null;
  /**
   * Tokens that the model should pace a task by (Messages API)
   */
  taskBudget?: number | null;
  /**
   * Beta features to ask the Messages API for
   */
  betas?: string[] | null;
  /**
   * Write the model's replies to a file that --replay plays back
   */
  record?: string | null;
  /**
   * Play model replies from a JSONL file; tools and permissions stay real
   */
  replay?: string | null;
  /**
   * Model replies for one prompt [default: 200]
   */
  maxTurns?: number | null;
  /**
   * Make no more model calls once this much is spent since the session opened
   */
  maxBudgetUsd?: number | null;
  /**
   * Time for one prompt [default: none]
   */
  timeout?: number | null;
  /**
   * Silence from the provider before a call counts as failed [default: 300]
   */
  idleTimeout?: number | null;
  /**
   * Retries of a failed model call [default: 8]
   */
  maxRetries?: number | null;
  /**
   * Tokens in one reply [default: the provider's; for the Messages API, the model's limit, at most 64000]
   */
  maxOutputTokens?: number | null;
  /**
   * The model's context window, for compacting in time [default: known for known models]
   */
  contextWindow?: number | null;
  /**
   * Read-only calls that run at once [default: 4]
   */
  maxParallelTools?: number | null;
  /**
   * Replace the built-in prompt; the repository's instructions stay
   */
  systemPrompt?: string | null;
  /**
   * The same, from a file
   */
  systemPromptFile?: string | null;
  /**
   * Add to the system prompt
   */
  appendSystemPrompt?: string | null;
  /**
   * Take this agent's prompt, tools and model for the session
   */
  agent?: string | null;
  /**
   * More agents, as {"name": {"description": "...", "prompt": "..."}}
   */
  agents?: {
    [k: string]: AgentDefinition;
  } | null;
  /**
   * A file in output-styles/ to add to the system prompt
   */
  outputStyle?: string | null;
  /**
   * Download from the provider's Files API into the workspace, before the first prompt
   */
  file?: string[] | null;
  /**
   * Discover nothing: no settings, instructions, skills or servers, only what flags name
   */
  bare?: boolean | null;
  /**
   * The id for a new session
   */
  sessionId?: string | null;
  /**
   * Go on with the session that was last used in this workspace
   */
  continue?: boolean | null;
  /**
   * Go on with a stored session, by its id, the start of its id, or its name
   */
  resume?: string | null;
  /**
   * Go on in a copy, and leave the stored session as it is
   */
  forkSession?: boolean | null;
  /**
   * Go on from this message, without what came after it
   */
  resumeSessionAt?: string | null;
  /**
   * Refuse that, unless all that came after is this prompt's turn
   */
  resumeDropsTurn?: string | null;
  /**
   * Do not tell the model which of its files have changed meanwhile
   */
  resumeIgnoreStale?: boolean | null;
  /**
   * A name to resume the session by
   */
  name?: string | null;
  /**
   * Store no journal
   */
  noSessionPersistence?: boolean | null;
  /**
   * Keep sessions in this PostgreSQL database, postgres://USER:PASSWORD@HOST/NAME [default: in files]
   */
  sessionStore?: string | null;
  /**
   * The workspace [default: the current folder]
   */
  workdir?: string | null;
  /**
   * More folders that count as the workspace
   */
  addDir?: string[] | null;
  /**
   * Let the repository's settings widen permissions and change the environment
   */
  trust?: boolean | null;
  /**
   * Confine commands to the workspace, with no network
   */
  sandbox?: boolean | null;
  /**
   * Credential variables that commands may see; otherwise they are withheld
   */
  passEnv?: string[] | null;
  /**
   * Variables for this session's commands and provider calls
   */
  env?: {
    [k: string]: string;
  } | null;
  /**
   * The tools that exist: names, "default" for all, "" for none
   */
  tools?: string[] | null;
  /**
   * What runs without asking, such as "Bash(git log *)"; to restrict the set, use --tools
   */
  allowedTools?: string[] | null;
  /**
   * What never runs, such as "Read(.env)"
   */
  disallowedTools?: string[] | null;
  /**
   * default, acceptEdits, plan, dontAsk, auto or bypassPermissions
   */
  permissionMode?: PermissionMode | null;
  /**
   * Let set_permission_mode choose bypassPermissions later
   */
  allowDangerouslySkipPermissions?: boolean | null;
  /**
   * Whom to ask: "stdio" for the host, or an MCP tool. With nobody, what would ask is denied
   */
  permissionPromptTool?: string | null;
  /**
   * Whether --permission-prompt-tool is used [default: host]
   */
  permissionPrompts?: PermissionPrompts | null;
  /**
   * Settings on top of the settings files
   */
  settings?: string | null;
  /**
   * Whose settings and instructions apply: user, project, local [default: all]
   */
  settingSources?: string[] | null;
  /**
   * Settings that beat all others, flags too
   */
  managedSettings?: string | null;
  /**
   * Take .claude/, .mcp.json and instructions from this folder, in place of the workspace's
   */
  projectConfigRoot?: string | null;
  /**
   * MCP servers, as {"mcpServers": {"name": {"command": "..."}}}
   */
  mcpConfig?: string[] | null;
  /**
   * More MCP servers, which `mcp_set_servers` may replace
   */
  mcpServers?: {
    [k: string]: McpServerConfig;
  } | null;
  /**
   * Use no MCP servers from files or plugins
   */
  strictMcpConfig?: boolean | null;
  /**
   * Add the chrome-devtools-mcp server, which npx fetches
   */
  chrome?: boolean | null;
  /**
   * A plugin's folder
   */
  pluginDir?: string[] | null;
  /**
   * The same, without its MCP servers
   */
  pluginDirNoMcp?: string[] | null;
  /**
   * The only skills that the model may use [default: all]
   */
  skills?: string[] | null;
  /**
   * No skills and no slash commands: every prompt goes to the model as it is
   */
  disableSlashCommands?: boolean | null;
  /**
   * Run this graph of steps, in YAML or JSON, on each prompt
   */
  pipeline?: string | null;
  /**
   * Have the model plan each prompt as such a graph, and ask before it runs
   */
  planner?: boolean | null;
  /**
   * Show the plan, and run none of it
   */
  planDryRun?: boolean | null;
  /**
   * Run the model's plan without asking
   */
  planNoEdit?: boolean | null;
}
export const HOOK_EVENTS: readonly string[] = [
  "PreToolUse",
  "PostToolUse",
  "PostToolUseFailure",
  "PostToolBatch",
  "PermissionRequest",
  "UserPromptSubmit",
  "Stop",
  "SessionStart",
  "SessionEnd",
  "SubagentStart",
  "SubagentStop",
  "PreCompact",
  "PostCompact",
  "Notification"
];
