# Generated from protocol/schema.json by generate_types.py. Do not edit.
# ruff: noqa: E501
# fmt: off
"""The protocol's types. At run time every value is a plain dict, list or scalar."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

if sys.version_info >= (3, 11):
    from typing import NotRequired
elif TYPE_CHECKING:
    from typing_extensions import NotRequired


class SystemInitFrame(TypedDict):
    """Opens every turn."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["init"]
    cwd: str
    model: str
    permissionMode: PermissionMode
    apiKeySource: str
    """The variable that holds the key, or `none`."""
    claude_code_version: str
    """The release of the base protocol that helmline follows, for hosts that check it."""
    helmline_version: str
    output_style: str
    tools: list[str]
    slash_commands: list[str]
    agents: list[str]
    skills: list[str]
    mcp_servers: list[McpServerState]
    plugins: list[PluginPath]


class SystemStatusFrame(TypedDict):
    """Names a frame and its session."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["status"]
    status: NotRequired[Activity | None]
    permissionMode: NotRequired[PermissionMode | None]
    compact_result: NotRequired[CompactResult | None]


class SystemCompactBoundaryFrame(TypedDict):
    """From here on, the model sees a summary in place of the older messages."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["compact_boundary"]
    compact_metadata: CompactMetadata


class SystemSessionStateChangedFrame(TypedDict):
    """Names a frame and its session."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["session_state_changed"]
    state: SessionState
    sdk_host_only: NotRequired[bool]
    """Meant for the SDK, which hides it from its program."""


class SystemApiRetryFrame(TypedDict):
    """A model call failed and will be made again. Its `stream_event`s are void."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["api_retry"]
    attempt: int
    max_retries: int
    retry_delay_ms: int
    error_status: NotRequired[int | None]
    error: ApiErrorKind
    message: str


class SystemPermissionDeniedFrame(TypedDict):
    """A call was denied without asking the host."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["permission_denied"]
    tool_name: str
    tool_use_id: str
    message: str
    decision_reason_type: Decider


class SystemTaskStartedFrame(TypedDict):
    """A subagent has begun, or a command now runs in the background."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["task_started"]
    task_id: str
    description: str
    tool_use_id: str
    task_type: TaskKind
    is_backgrounded: bool


class SystemTaskProgressFrame(TypedDict):
    """A subagent has called a tool."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["task_progress"]
    task_id: str
    tool_use_id: str
    description: str
    usage: TaskUsage
    last_tool_name: str


class SystemTaskUpdatedFrame(TypedDict):
    """Names a frame and its session."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["task_updated"]
    task_id: str
    patch: TaskPatch


class SystemTaskNotificationFrame(TypedDict):
    """A task has ended, with all that it started."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["task_notification"]
    task_id: str
    tool_use_id: str
    status: TaskOutcome
    output_file: str
    summary: str
    usage: NotRequired[TaskUsage | None]


class SystemHookStartedFrame(TypedDict):
    """One run of a command hook."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["hook_started"]
    hook_id: str
    hook_name: str
    """The event and its subject, such as `PreToolUse:Bash`."""
    hook_event: HookEvent


class SystemHookResponseFrame(TypedDict):
    """One run of a command hook."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["hook_response"]
    hook_id: str
    hook_name: str
    """The event and its subject, such as `PreToolUse:Bash`."""
    hook_event: HookEvent
    output: str
    stdout: str
    stderr: str
    exit_code: NotRequired[int | None]
    outcome: HookOutcome


class SystemInformationalFrame(TypedDict):
    """Something that the user should know."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["system"]
    uuid: str
    session_id: str
    subtype: Literal["informational"]
    content: str
    level: NoticeLevel


class AssistantFrame(TypedDict):
    """One block of a reply. It is in the journal, under the same `uuid`, before it is sent."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["assistant"]
    message: AssistantMessage
    parent_tool_use_id: NotRequired[str | None]
    error: NotRequired[ApiErrorKind | None]
    """Set on the message that helmline writes in place of a reply that failed."""
    aborted: NotRequired[bool]
    """The reply was interrupted, and this is what had arrived."""
    uuid: str
    session_id: str


class UserFrame(TypedDict):
    """A tool's result, a note of an interrupt, a summary, or a prompt sent back."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["user"]
    message: UserMessage
    parent_tool_use_id: NotRequired[str | None]
    tool_use_result: NotRequired[Any]
    """Details for display, whose shape depends on the tool. For a failure, a string."""
    isReplay: NotRequired[bool]
    """The host's own prompt, sent back once it is stored."""
    isSynthetic: NotRequired[bool]
    """Written by helmline."""
    uuid: str
    session_id: str


class StreamEventFrame(TypedDict):
    """A Messages API event, whichever provider is in use, or a `pipeline_event`. The former are provisional: `api_retry` voids those of its reply."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["stream_event"]
    event: Any
    parent_tool_use_id: NotRequired[str | None]
    uuid: str
    session_id: str


class ResultFrame(TypedDict):
    """Every accepted prompt is named in exactly one of these."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["result"]
    subtype: ResultKind
    is_error: bool
    result: NotRequired[str | None]
    """The final reply's text. On a failure: the last text that the model wrote, if any."""
    errors: NotRequired[list[str]]
    structured_output: NotRequired[Any]
    """With `json_schema`, every success has this, and it fits the schema."""
    deferred_tool_use: NotRequired[ToolUse | None]
    """The call that a hook put off."""
    pipeline: NotRequired[PipelineReport | None]
    """How the pipeline stands, if the prompt was for one."""
    error_code: NotRequired[ErrorCode | None]
    """Set on every failure."""
    api_error_status: NotRequired[int | None]
    terminal_reason: NotRequired[TerminalReason | None]
    stop_reason: NotRequired[str | None]
    num_turns: int
    """Model replies in this turn."""
    duration_ms: int
    duration_api_ms: int
    usage: Usage
    """This turn's tokens, with those of failed attempts."""
    usage_incomplete: bool
    """A provider did not report all that it used, so `usage` and the costs are lower bounds."""
    turn_cost_usd: NotRequired[float | None]
    """Null if the model has no known price."""
    total_cost_usd: NotRequired[float | None]
    """The session's cost so far, across resumes. Null if one of its models has no known price."""
    modelUsage: dict[str, ModelUsage]
    """The session's totals, by model."""
    permission_denials: list[PermissionDenial]
    queued_turn_count: int
    """Prompts that still wait."""
    request_id: NotRequired[str | None]
    request_ids: NotRequired[list[str]]
    """Of every prompt that this settles: the one that began the turn, and those that joined it."""
    user_message_uuid: NotRequired[str | None]
    user_message_uuids: NotRequired[list[str]]
    origin: NotRequired[Any]
    uuid: str
    session_id: str


class CommandLifecycleFrame(TypedDict):
    """Where a prompt that has a `uuid` stands."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["command_lifecycle"]
    command_uuid: str
    state: PromptState
    uuid: str
    session_id: str


class ConversationResetFrame(TypedDict):
    """`/clear` ended the session of this frame. Later frames carry the new id."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["conversation_reset"]
    new_conversation_id: str
    uuid: str
    session_id: str


class TranscriptMirrorFrame(TypedDict):
    """Rows that have just been added to a journal, with `session_mirror`. A turn's come before its result."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["transcript_mirror"]
    filePath: str
    entries: list[Any]
    uuid: str
    session_id: str


class ControlRequestFrame(TypedDict):
    """A frame, with the session that it belongs to."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["control_request"]
    request_id: str
    request: Request


class ControlResponseFrame(TypedDict):
    """A frame, with the session that it belongs to."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["control_response"]
    response: Response


class ControlCancelRequestFrame(TypedDict):
    """Withdraws a request of the agent's."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["control_cancel_request"]
    request_id: str


class KeepAliveFrame(TypedDict):
    """Sent after 30 s of silence in a turn."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["keep_alive"]


class ErrorFrame(TypedDict):
    """A line on stdin could not be accepted. The session goes on."""
    channel: NotRequired[str | None]
    """Absent for the default session."""
    type: Literal["error"]
    request_id: NotRequired[str | None]
    error: Failure


class AllowApproval(TypedDict):
    """The host's answer. Anything that does not parse as one denies."""
    behavior: Literal["allow"]
    updatedInput: NotRequired[Any]
    """Runs in place of the model's input, unless a deny rule names it."""
    updatedPermissions: NotRequired[list[PermissionUpdate] | None]


class DenyApproval(TypedDict):
    """The host's answer. Anything that does not parse as one denies."""
    behavior: Literal["deny"]
    message: NotRequired[str | None]
    """Shown to the model."""
    interrupt: NotRequired[bool | None]
    """Also ends the turn."""


HookOutput = TypedDict('HookOutput', {
    'continue': 'NotRequired[bool | None]',
    'stopReason': 'NotRequired[str | None]',
    'decision': 'NotRequired[HookDecision | None]',
    'reason': 'NotRequired[str | None]',
    'systemMessage': 'NotRequired[str | None]',
    'hookSpecificOutput': 'NotRequired[HookSpecificOutput | None]',
})


class PipelineEventPlannedOwnStreamEvent(TypedDict):
    """It is in the journal before it is sent."""
    type: Literal["pipeline_event"]
    subtype: Literal["planned"]
    plan: PipelinePlan
    needs_approval: bool


class PipelineEventConfirmedOwnStreamEvent(TypedDict):
    """The user said yes: to this step, or with none to the plan."""
    type: Literal["pipeline_event"]
    subtype: Literal["confirmed"]
    step: NotRequired[str | None]


class PipelineEventResumedOwnStreamEvent(TypedDict):
    """The steps that did not complete get another try."""
    type: Literal["pipeline_event"]
    subtype: Literal["resumed"]


class PipelineEventStepStartedOwnStreamEvent(TypedDict):
    """Its frames have `step_<step>` as their `parent_tool_use_id`."""
    type: Literal["pipeline_event"]
    subtype: Literal["step_started"]
    step: str
    task_id: str


class PipelineEventStepEndedOwnStreamEvent(TypedDict):
    """It is in the journal before it is sent."""
    type: Literal["pipeline_event"]
    subtype: Literal["step_ended"]
    step: str
    status: StepStatus
    output: NotRequired[Any]
    """Its report, or the value that fits its `output_schema`."""
    error: NotRequired[str | None]


class PipelineEventStoppedOwnStreamEvent(TypedDict):
    """It is in the journal before it is sent."""
    type: Literal["pipeline_event"]
    subtype: Literal["stopped"]
    status: PipelineStatus
    waiting_for: NotRequired[PipelineWait | None]
    """With `input_required`: what the next prompt answers."""
    step: NotRequired[str | None]
    """The step that needs confirmation."""
    resumable: bool
    """A later prompt can take the run up again."""


class AgentOptions(TypedDict):
    """The agent's options, as keywords."""
    include_partial_messages: NotRequired[bool | None]
    """Send `stream_event` frames while a reply arrives"""
    replay_user_messages: NotRequired[bool | None]
    """Send each prompt back, with its uuid, once it is stored"""
    include_session_state: NotRequired[bool | None]
    """Send a frame when the session becomes running, requires_action or idle"""
    include_hook_events: NotRequired[bool | None]
    """Send a frame when a command hook starts and ends"""
    forward_subagent_text: NotRequired[bool | None]
    """Send a foreground subagent's text and thinking, beside its calls"""
    session_mirror: NotRequired[bool | None]
    """Send the journal's new rows as `transcript_mirror` frames"""
    model: NotRequired[str | None]
    """A model id, PROVIDER:ID, or an alias: sonnet, opus, haiku, fable"""
    provider: NotRequired[str | None]
    """anthropic, openai, openrouter, minimax, alibabacloud, deepseek, gemini, ollama, or local for any OpenAI-compatible server [default: the profile's, else by model name, else by key]"""
    base_url: NotRequired[str | None]
    """The provider's endpoint"""
    api: NotRequired[ApiKind | None]
    """The API to speak there [default: the provider's own]"""
    profile: NotRequired[str | None]
    """A profile in config.toml"""
    fallback_model: NotRequired[str | None]
    """Takes over for the rest of a prompt when the model is overloaded, broken or missing"""
    effort: NotRequired[Effort | None]
    """How hard the model works"""
    thinking_enabled: NotRequired[bool | None]
    """Let the model think, where it can [default: true]"""
    max_thinking_tokens: NotRequired[int | None]
    """A budget for thinking, where the model takes one; 0 turns thinking off"""
    thinking_display: NotRequired[ThinkingDisplay | None]
    """Whether the Messages API sends the text of thinking [default: summarized]"""
    task_budget: NotRequired[int | None]
    """Tokens that the model should pace a task by (Messages API)"""
    betas: NotRequired[list[str] | None]
    """Beta features to ask the Messages API for"""
    record: NotRequired[str | None]
    """Write the model's replies to a file that --replay plays back"""
    replay: NotRequired[str | None]
    """Play model replies from a JSONL file; tools and permissions stay real"""
    max_turns: NotRequired[int | None]
    """Model replies for one prompt [default: 200]"""
    max_budget_usd: NotRequired[float | None]
    """Make no more model calls once this much is spent since the session opened"""
    timeout: NotRequired[float | None]
    """Time for one prompt [default: none]"""
    idle_timeout: NotRequired[float | None]
    """Silence from the provider before a call counts as failed [default: 300]"""
    max_retries: NotRequired[int | None]
    """Retries of a failed model call [default: 8]"""
    max_output_tokens: NotRequired[int | None]
    """Tokens in one reply [default: the provider's; for the Messages API, the model's limit, at most 64000]"""
    context_window: NotRequired[int | None]
    """The model's context window, for compacting in time [default: known for known models]"""
    max_parallel_tools: NotRequired[int | None]
    """Read-only calls that run at once [default: 4]"""
    system_prompt: NotRequired[str | None]
    """Replace the built-in prompt; the repository's instructions stay"""
    system_prompt_file: NotRequired[str | None]
    """The same, from a file"""
    append_system_prompt: NotRequired[str | None]
    """Add to the system prompt"""
    agent: NotRequired[str | None]
    """Take this agent's prompt, tools and model for the session"""
    agents: NotRequired[dict[str, AgentDefinition] | None]
    """More agents, as {\"name\": {\"description\": \"...\", \"prompt\": \"...\"}}"""
    output_style: NotRequired[str | None]
    """A file in output-styles/ to add to the system prompt"""
    file: NotRequired[list[str] | None]
    """Download from the provider's Files API into the workspace, before the first prompt"""
    bare: NotRequired[bool | None]
    """Discover nothing: no settings, instructions, skills or servers, only what flags name"""
    session_id: NotRequired[str | None]
    """The id for a new session"""
    continue_: NotRequired[bool | None]
    """Go on with the session that was last used in this workspace"""
    resume: NotRequired[str | None]
    """Go on with a stored session, by its id, the start of its id, or its name"""
    fork_session: NotRequired[bool | None]
    """Go on in a copy, and leave the stored session as it is"""
    resume_session_at: NotRequired[str | None]
    """Go on from this message, without what came after it"""
    resume_drops_turn: NotRequired[str | None]
    """Refuse that, unless all that came after is this prompt's turn"""
    resume_ignore_stale: NotRequired[bool | None]
    """Do not tell the model which of its files have changed meanwhile"""
    name: NotRequired[str | None]
    """A name to resume the session by"""
    no_session_persistence: NotRequired[bool | None]
    """Store no journal"""
    session_store: NotRequired[str | None]
    """Keep sessions in this PostgreSQL database, postgres://USER:PASSWORD@HOST/NAME [default: in files]"""
    add_dir: NotRequired[list[str] | None]
    """More folders that count as the workspace"""
    trust: NotRequired[bool | None]
    """Let the repository's settings widen permissions and change the environment"""
    sandbox: NotRequired[bool | None]
    """Confine commands to the workspace, with no network"""
    pass_env: NotRequired[list[str] | None]
    """Credential variables that commands may see; otherwise they are withheld"""
    env: NotRequired[dict[str, str] | None]
    """Variables for this session's commands and provider calls"""
    builtin_tools: NotRequired[list[str] | None]
    """The tools that exist: names, \"default\" for all, \"\" for none"""
    allowed_tools: NotRequired[list[str] | None]
    """What runs without asking, such as \"Bash(git log *)\"; to restrict the set, use --tools"""
    disallowed_tools: NotRequired[list[str] | None]
    """What never runs, such as \"Read(.env)\""""
    permission_mode: NotRequired[PermissionMode | None]
    """default, acceptEdits, plan, dontAsk, auto or bypassPermissions"""
    allow_dangerously_skip_permissions: NotRequired[bool | None]
    """Let set_permission_mode choose bypassPermissions later"""
    permission_prompts: NotRequired[PermissionPrompts | None]
    """Whether --permission-prompt-tool is used [default: host]"""
    settings: NotRequired[str | None]
    """Settings on top of the settings files"""
    setting_sources: NotRequired[list[str] | None]
    """Whose settings and instructions apply: user, project, local [default: all]"""
    managed_settings: NotRequired[str | None]
    """Settings that beat all others, flags too"""
    project_config_root: NotRequired[str | None]
    """Take .claude/, .mcp.json and instructions from this folder, in place of the workspace's"""
    mcp_config: NotRequired[list[str] | None]
    """MCP servers, as {\"mcpServers\": {\"name\": {\"command\": \"...\"}}}"""
    mcp_servers: NotRequired[dict[str, McpServerConfig] | None]
    """More MCP servers, which `mcp_set_servers` may replace"""
    strict_mcp_config: NotRequired[bool | None]
    """Use no MCP servers from files or plugins"""
    chrome: NotRequired[bool | None]
    """Add the chrome-devtools-mcp server, which npx fetches"""
    plugin_dir: NotRequired[list[str] | None]
    """A plugin's folder"""
    plugin_dir_no_mcp: NotRequired[list[str] | None]
    """The same, without its MCP servers"""
    skills: NotRequired[list[str] | None]
    """The only skills that the model may use [default: all]"""
    disable_slash_commands: NotRequired[bool | None]
    """No skills and no slash commands: every prompt goes to the model as it is"""
    pipeline: NotRequired[str | None]
    """Run this graph of steps, in YAML or JSON, on each prompt"""
    planner: NotRequired[bool | None]
    """Have the model plan each prompt as such a graph, and ask before it runs"""
    plan_dry_run: NotRequired[bool | None]
    """Show the plan, and run none of it"""
    plan_no_edit: NotRequired[bool | None]
    """Run the model's plan without asking"""


class McpServerState(TypedDict):
    name: str
    status: McpState


class PluginPath(TypedDict):
    name: str
    path: str


class CompactMetadata(TypedDict):
    trigger: CompactTrigger
    pre_tokens: int
    post_tokens: int
    """An estimate."""


class TaskUsage(TypedDict):
    total_tokens: int
    tool_uses: int
    duration_ms: int


class TaskPatch(TypedDict):
    status: TaskStatus
    end_time: int
    """Milliseconds since 1970."""


class AssistantMessage(TypedDict):
    id: str
    """Shared by the frames of one reply."""
    type: MessageKind
    role: Role
    model: str
    content: list[Block]
    stop_reason: NotRequired[str | None]
    """Null: the reason is on the `result`."""
    usage: Usage
    """Of the whole reply, so count it once for each `id`."""


class UserMessage(TypedDict):
    role: Role
    content: Content


class ToolUse(TypedDict):
    id: str
    name: str
    input: NotRequired[Any]


class PipelineReport(TypedDict):
    status: PipelineStatus
    waiting_for: NotRequired[PipelineWait | None]
    """With `input_required`: what the next prompt answers."""
    step: NotRequired[str | None]
    """The step that needs confirmation."""
    resumable: bool
    """A later prompt can take the run up again."""
    plan: NotRequired[PipelinePlan | None]
    """Absent if the planner wrote none."""
    steps: list[StepReport]
    """In the plan's order. An output over its share of 256 KiB is only in its `step_ended` event."""


class Usage(TypedDict):
    """Token counts. `input_tokens` leaves out what was read from or written to the cache."""
    input_tokens: NotRequired[int]
    output_tokens: NotRequired[int]
    cache_read_input_tokens: NotRequired[int]
    cache_creation_input_tokens: NotRequired[int]


class ModelUsage(TypedDict):
    inputTokens: int
    outputTokens: int
    cacheReadInputTokens: int
    cacheCreationInputTokens: int
    webSearchRequests: int
    costUSD: NotRequired[float | None]
    contextWindow: NotRequired[int | None]
    maxOutputTokens: NotRequired[int | None]


class PermissionDenial(TypedDict):
    tool_name: str
    tool_use_id: str
    tool_input: Any


class CanUseToolRequest(TypedDict):
    """Sent only with `permission_prompt_tool: \"stdio\"`."""
    subtype: Literal["can_use_tool"]
    tool_name: str
    input: Any
    tool_use_id: str
    blocked_path: NotRequired[str | None]
    """Where a path outside the workspace really leads."""
    decision_reason: str
    agent_id: NotRequired[str | None]
    """Set if a subagent makes the call."""
    permission_suggestions: list[PermissionUpdate]
    """Updates that would let such a call run without asking. The host may send them back in `updatedPermissions`."""


class HookCallbackRequest(TypedDict):
    subtype: Literal["hook_callback"]
    callback_id: str
    input: HookInput
    tool_use_id: NotRequired[str | None]


class McpMessageRequest(TypedDict):
    """JSON-RPC for one of `sdkMcpServers`. The answer holds the response in `mcp_response`."""
    subtype: Literal["mcp_message"]
    server_name: str
    message: Any


class ElicitationRequest(TypedDict):
    """An MCP server asks the user. The answer is `{\"action\":\"accept\",\"content\":{..}}`; an error declines."""
    subtype: Literal["elicitation"]
    mcp_server_name: str
    message: str
    mode: str
    requested_schema: Any


class SuccessResponse(TypedDict):
    subtype: Literal["success"]
    request_id: str
    response: NotRequired[ControlReply | None]


class ErrorResponse(TypedDict):
    subtype: Literal["error"]
    request_id: str
    error: NotRequired[str]


class Failure(TypedDict):
    code: ErrorCode
    message: str
    retryable: bool
    status: NotRequired[int | None]
    """The HTTP status, where a provider sent one."""


class AddRulesPermissionUpdate(TypedDict):
    destination: NotRequired[Destination]
    type: Literal["addRules"]
    rules: list[RuleValue]
    behavior: Behavior


class ReplaceRulesPermissionUpdate(TypedDict):
    """Replaces the rules of this behavior that came from the destination."""
    destination: NotRequired[Destination]
    type: Literal["replaceRules"]
    rules: list[RuleValue]
    behavior: Behavior


class RemoveRulesPermissionUpdate(TypedDict):
    destination: NotRequired[Destination]
    type: Literal["removeRules"]
    rules: list[RuleValue]
    behavior: Behavior


class SetModePermissionUpdate(TypedDict):
    destination: NotRequired[Destination]
    type: Literal["setMode"]
    mode: PermissionMode


class AddDirectoriesPermissionUpdate(TypedDict):
    destination: NotRequired[Destination]
    type: Literal["addDirectories"]
    directories: list[str]


class RemoveDirectoriesPermissionUpdate(TypedDict):
    destination: NotRequired[Destination]
    type: Literal["removeDirectories"]
    directories: list[str]


class HookSpecificOutput(TypedDict):
    hookEventName: NotRequired[HookEvent | None]
    additionalContext: NotRequired[str | None]
    """Told to the model."""
    permissionDecision: NotRequired[HookPermission | None]
    """For PreToolUse. A deny rule still wins over `allow`."""
    permissionDecisionReason: NotRequired[str | None]
    updatedInput: NotRequired[Any]
    updatedToolOutput: NotRequired[Any]
    """For PostToolUse: what the model gets in place of the tool's output."""
    sessionTitle: NotRequired[str | None]
    """For UserPromptSubmit: names the session."""
    decision: NotRequired[Approval | None]
    """For PermissionRequest: answers in place of `can_use_tool`."""


class PipelinePlan(TypedDict):
    description: NotRequired[str | None]
    steps: list[PlanStep]


class AgentDefinition(TypedDict):
    description: str
    """Tells the model when to use it."""
    prompt: str
    """Its system prompt."""
    tools: NotRequired[list[str] | None]
    """The tools that it has. By default, all of its parent's."""
    disallowedTools: NotRequired[list[str] | None]
    """Deny rules, on top of its parent's."""
    model: NotRequired[str | None]
    """By default, or with `inherit`, its parent's."""
    skills: NotRequired[list[str] | None]
    """Skills whose text it starts with."""
    mcpServers: NotRequired[list[Any] | None]
    """Names of the session's servers, or `{name: config}` for servers of its own."""
    maxTurns: NotRequired[int | None]
    background: NotRequired[bool | None]
    effort: NotRequired[Effort | None]
    """A number in its place is passed over."""
    permissionMode: NotRequired[PermissionMode | None]
    """Applies only where it is stricter than its parent's."""
    hooks: NotRequired[Any]
    """Command hooks, as in settings."""


class McpServerConfig(TypedDict):
    """`${NAME}` and `${NAME:-default}` stand for variables."""
    type: NotRequired[str | None]
    """`stdio`, `http`, or `sdk` for one inside the host. By default `http` with a `url`, and else `stdio`."""
    name: NotRequired[str | None]
    """Hosts repeat it here. The key counts."""
    command: NotRequired[str | None]
    args: NotRequired[list[str] | None]
    env: NotRequired[dict[str, str] | None]
    cwd: NotRequired[str | None]
    """By default, the workspace."""
    url: NotRequired[str | None]
    headers: NotRequired[dict[str, str] | None]
    disabled: NotRequired[bool | None]
    """It does not start until `mcp_toggle` enables it."""
    timeout: NotRequired[int | None]
    """Milliseconds for one call; an hour by default."""
    tools: NotRequired[Any]
    """`[{\"name\", \"permission_policy\"}]`, where `always_deny` and `always_ask` act as rules."""


class TextBlock(TypedDict):
    type: Literal["text"]
    text: str


class ImageBlock(TypedDict):
    type: Literal["image"]
    source: MediaSource


class DocumentBlock(TypedDict):
    """A PDF, or plain text."""
    type: Literal["document"]
    source: MediaSource


class ThinkingBlock(TypedDict):
    type: Literal["thinking"]
    thinking: str
    signature: NotRequired[str]


class RedactedThinkingBlock(TypedDict):
    type: Literal["redacted_thinking"]
    data: str


class ToolUseBlock(TypedDict):
    type: Literal["tool_use"]
    id: str
    name: str
    input: NotRequired[Any]


class ToolResultBlock(TypedDict):
    type: Literal["tool_result"]
    tool_use_id: str
    content: NotRequired[Content]
    is_error: NotRequired[bool]


class StepReport(TypedDict):
    step: str
    status: StepStatus
    output: NotRequired[Any]
    """Its report, or the value that fits its `output_schema`."""
    error: NotRequired[str | None]


class HookInput(TypedDict):
    """Each event sets the fields that concern it."""
    hook_event_name: HookEvent
    session_id: str
    transcript_path: str
    """Empty if the journal is no file."""
    cwd: str
    permission_mode: PermissionMode
    agent_id: NotRequired[str | None]
    """These two are set inside a subagent."""
    agent_type: NotRequired[str | None]
    tool_name: NotRequired[str | None]
    tool_input: NotRequired[Any]
    tool_use_id: NotRequired[str | None]
    tool_response: NotRequired[Any]
    tool_calls: NotRequired[list[Any] | None]
    error: NotRequired[str | None]
    is_interrupt: NotRequired[bool | None]
    permission_suggestions: NotRequired[list[PermissionUpdate] | None]
    prompt: NotRequired[str | None]
    stop_hook_active: NotRequired[bool | None]
    last_assistant_message: NotRequired[str | None]
    agent_transcript_path: NotRequired[str | None]
    source: NotRequired[str | None]
    """`startup`, `resume`, `fork`, `clear` or `compact`."""
    trigger: NotRequired[str | None]
    """`manual` or `auto`."""
    custom_instructions: NotRequired[str | None]
    compact_summary: NotRequired[str | None]
    message: NotRequired[str | None]
    notification_type: NotRequired[str | None]
    reason: NotRequired[str | None]


class Initialized(TypedDict):
    protocol_version: int
    capabilities: list[str]
    """What this build can do beyond the base protocol."""
    helmline_version: str
    session_id: str
    cwd: str
    model: str
    models: list[ModelChoice]
    commands: list[SlashCommand]
    agents: list[AgentInfo]
    output_style: str
    available_output_styles: list[str]
    account: Account
    claude_code_version: str
    session_state: SessionState
    pid: int
    settings_applied: bool
    """A session opens only if all its settings apply."""
    mcp_servers_applied: bool
    plugins_applied: bool
    hook_on_failure_supported: bool
    ignored_options: list[str]
    """Keys of `options` that this version does not know."""


class StillQueuedControlReply(TypedDict):
    still_queued: list[str]
    """The uuids of the prompts that will still run."""
    cancelled: list[str]


class ModelControlReply(TypedDict):
    model: str


class ModeControlReply(TypedDict):
    mode: PermissionMode


class AppliedControlReply(TypedDict):
    applied: list[str]


class CancelledControlReply(TypedDict):
    cancelled: bool


class SessionPage(TypedDict):
    sessions: list[SessionInfo]
    """The last used first."""
    next_cursor: NotRequired[str | None]
    """Null on the last page."""


class MessagePage(TypedDict):
    messages: list[StoredMessage]
    """The oldest first."""
    next_cursor: NotRequired[str | None]
    """Null on the last page."""


class ContextUsage(TypedDict):
    """The total is the provider's last count, plus an estimate for what came since."""
    categories: list[ContextCategory]
    totalTokens: int
    maxTokens: NotRequired[int | None]
    """Null if the model's window is not known."""
    rawMaxTokens: NotRequired[int | None]
    percentage: NotRequired[float | None]
    model: str
    isAutoCompactEnabled: bool
    autoCompactThreshold: NotRequired[int | None]
    apiUsage: NotRequired[Any]
    """These are for hosts that expect them. They are empty."""
    gridRows: list[Any]
    memoryFiles: list[Any]
    mcpTools: list[Any]
    agents: list[Any]


class Rewind(TypedDict):
    canRewind: bool
    filesChanged: list[str]
    insertions: int
    """Lines that the rewind adds and removes."""
    deletions: int
    conflicts: list[str]
    """Files that something other than Edit or Write has changed. Only `force` overwrites them."""


class McpServersControlReply(TypedDict):
    mcpServers: list[McpServerStatus]


class McpChanges(TypedDict):
    added: list[str]
    removed: list[str]
    errors: dict[str, str]


class SkillsControlReply(TypedDict):
    skills: list[SlashCommand]


class ContentsControlReply(TypedDict):
    contents: list[Any]


class RuleValue(TypedDict):
    toolName: str
    ruleContent: NotRequired[str | None]
    """What stands between the parentheses."""


class PlanStep(TypedDict):
    id: str
    """Letters, digits, `-` and `_`."""
    prompt: str
    needs: NotRequired[list[str]]
    """The steps that must complete first. It is given their outputs."""
    tools: NotRequired[list[str] | None]
    """By default, all. Steps that have only read-only tools run side by side."""
    model: NotRequired[str | None]
    """By default, the session's."""
    output_schema: NotRequired[Any]
    """A JSON Schema that its output must fit."""
    confirm: NotRequired[bool]
    """Stop before this step, until the user says yes."""


class Base64MediaSource(TypedDict):
    type: Literal["base64"]
    media_type: str
    data: str


class UrlMediaSource(TypedDict):
    type: Literal["url"]
    url: str


class TextMediaSource(TypedDict):
    """Of a document in plain text."""
    type: Literal["text"]
    data: str


class ModelChoice(TypedDict):
    value: str
    displayName: str
    description: str


class SlashCommand(TypedDict):
    name: str
    description: str
    argumentHint: str


class AgentInfo(TypedDict):
    name: str
    description: str


class Account(TypedDict):
    apiKeySource: str
    """The variable that holds the key, or `none`."""


class SessionInfo(TypedDict):
    session_id: str
    name: NotRequired[str | None]
    first_prompt: NotRequired[str | None]
    """Its first 200 bytes."""
    cwd: NotRequired[str | None]
    """The workspace that it began in."""
    created_at: NotRequired[int | None]
    """Milliseconds since 1970."""
    last_modified: int
    size_bytes: int


class StoredMessage(TypedDict):
    type: Role
    uuid: str
    timestamp: NotRequired[str | None]
    message: Any
    tool_use_result: NotRequired[Any]
    is_compact_summary: bool
    """It stands for all before it in the model's view."""
    truncated: bool
    """It was too large for a page, so its long strings are cut."""


class ContextCategory(TypedDict):
    name: str
    tokens: int
    color: str
    kind: str


class McpServerStatus(TypedDict):
    name: str
    status: McpState
    scope: McpScope
    config: McpServerConfig
    """Without `env` and `headers`, which often hold credentials."""
    serverInfo: NotRequired[Any]
    error: NotRequired[str | None]
    tools: list[McpToolInfo]


class McpToolInfo(TypedDict):
    name: str
    """As the server knows it."""
    annotations: Any


Frame: TypeAlias = SystemInitFrame | SystemStatusFrame | SystemCompactBoundaryFrame | SystemSessionStateChangedFrame | SystemApiRetryFrame | SystemPermissionDeniedFrame | SystemTaskStartedFrame | SystemTaskProgressFrame | SystemTaskUpdatedFrame | SystemTaskNotificationFrame | SystemHookStartedFrame | SystemHookResponseFrame | SystemInformationalFrame | AssistantFrame | UserFrame | StreamEventFrame | ResultFrame | CommandLifecycleFrame | ConversationResetFrame | TranscriptMirrorFrame | ControlRequestFrame | ControlResponseFrame | ControlCancelRequestFrame | KeepAliveFrame | ErrorFrame
Approval: TypeAlias = AllowApproval | DenyApproval
OwnStreamEvent: TypeAlias = PipelineEventPlannedOwnStreamEvent | PipelineEventConfirmedOwnStreamEvent | PipelineEventResumedOwnStreamEvent | PipelineEventStepStartedOwnStreamEvent | PipelineEventStepEndedOwnStreamEvent | PipelineEventStoppedOwnStreamEvent
PermissionMode: TypeAlias = Literal["default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions"]
Activity: TypeAlias = Literal["requesting", "compacting"]
CompactResult: TypeAlias = Literal["success", "failed"]
SessionState: TypeAlias = Literal["idle", "running", "requires_action"]
ApiErrorKind: TypeAlias = Literal["authentication_failed", "billing_error", "rate_limit", "overloaded", "invalid_request", "model_not_found", "server_error", "unknown"]
Decider: TypeAlias = Literal["rule", "mode", "host", "hook", "judge", "no_approver", "error"]
TaskKind: TypeAlias = Literal["local_bash", "local_agent"]
TaskOutcome: TypeAlias = Literal["completed", "failed", "stopped"]
HookEvent: TypeAlias = Literal["PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", "PermissionRequest", "UserPromptSubmit", "Stop", "SessionStart", "SessionEnd", "SubagentStart", "SubagentStop", "PreCompact", "PostCompact", "Notification"]
HookOutcome: TypeAlias = Literal["success", "error", "cancelled"]
NoticeLevel: TypeAlias = Literal["warning"]
ResultKind: TypeAlias = Literal["success", "error_during_execution", "error_max_turns", "error_max_budget_usd", "error_max_structured_output_retries"]
ErrorCode: TypeAlias = Literal["invalid_json", "invalid_frame", "line_too_long", "unsupported_request", "invalid_option", "invalid_prompt", "queue_full", "unknown_channel", "too_many_sessions", "session_not_found", "session_ambiguous", "session_elsewhere", "message_not_found", "resume_rejected", "rewind_conflict", "rewind_incomplete", "session_exists", "session_busy", "session_ended", "store_failed", "interrupted", "terminated", "max_turns", "budget_exhausted", "timeout", "authentication_failed", "forbidden", "billing_error", "rate_limit", "overloaded", "server_error", "network_error", "invalid_request", "model_not_found", "context_overflow", "output_limit", "refusal", "invalid_reply", "invalid_output", "replay_exhausted", "mcp_failed", "step_failed", "internal_error"]
TerminalReason: TypeAlias = Literal["completed", "api_error", "aborted_streaming", "aborted_tools", "max_turns", "budget_exhausted", "structured_output_retry_exhausted", "hook_stopped", "tool_deferred"]
PromptState: TypeAlias = Literal["queued", "started", "completed", "cancelled"]
Request: TypeAlias = CanUseToolRequest | HookCallbackRequest | McpMessageRequest | ElicitationRequest
Response: TypeAlias = SuccessResponse | ErrorResponse
PermissionUpdate: TypeAlias = AddRulesPermissionUpdate | ReplaceRulesPermissionUpdate | RemoveRulesPermissionUpdate | SetModePermissionUpdate | AddDirectoriesPermissionUpdate | RemoveDirectoriesPermissionUpdate
HookDecision: TypeAlias = Literal["approve", "block"]
StepStatus: TypeAlias = Literal["pending", "completed", "failed", "skipped", "canceled"]
PipelineStatus: TypeAlias = Literal["completed", "failed", "input_required", "canceled"]
PipelineWait: TypeAlias = Literal["plan", "confirmation", "resume"]
ApiKind: TypeAlias = Literal["messages", "responses", "chat"]
Effort: TypeAlias = Literal["low", "medium", "high", "xhigh", "max"]
ThinkingDisplay: TypeAlias = Literal["summarized", "omitted", "highlights"]
PermissionPrompts: TypeAlias = Literal["host", "none"]
McpState: TypeAlias = Literal["pending", "connected", "failed", "disabled"]
CompactTrigger: TypeAlias = Literal["manual", "auto"]
TaskStatus: TypeAlias = Literal["completed", "failed", "killed"]
MessageKind: TypeAlias = Literal["message"]
Role: TypeAlias = Literal["user", "assistant"]
Block: TypeAlias = TextBlock | ImageBlock | DocumentBlock | ThinkingBlock | RedactedThinkingBlock | ToolUseBlock | ToolResultBlock
Content: TypeAlias = str | list[Block]
Empty: TypeAlias = dict[str, Any]
ControlReply: TypeAlias = Initialized | StillQueuedControlReply | ModelControlReply | ModeControlReply | AppliedControlReply | CancelledControlReply | SessionPage | MessagePage | ContextUsage | Rewind | McpServersControlReply | McpChanges | SkillsControlReply | ContentsControlReply | Empty
Destination: TypeAlias = Literal["session", "cliArg", "localSettings", "projectSettings", "userSettings"]
Behavior: TypeAlias = Literal["allow", "ask", "deny"]
HookPermission: TypeAlias = Literal["allow", "ask", "deny", "defer"]
MediaSource: TypeAlias = Base64MediaSource | UrlMediaSource | TextMediaSource
McpScope: TypeAlias = Literal["user", "project", "plugin", "flag", "dynamic"]
