import json

import claude_agent_sdk as sdk

from support import WRITE, call, connect, run, turn


def on(output, **fields):
    async def hook(hook_input, _tool_use_id, _context):
        return output(hook_input)

    return [sdk.HookMatcher(hooks=[hook], **fields)]


def says(**fields):
    return lambda hook_input: {"hookSpecificOutput": {"hookEventName": hook_input["hook_event_name"], **fields}}


async def test_can_use_tool_denies_and_changes_calls(model, workspace):
    async def decide(name, tool_input, _context):
        if name == "Bash":
            return sdk.PermissionResultDeny(message="No shell")
        return sdk.PermissionResultAllow(updated_input={**tool_input, "content": "changed"})

    model.script(call("Bash", command="touch made"), WRITE, "Done")
    messages = await run("Go", can_use_tool=decide)
    assert messages.outputs[0] == "No shell"
    assert {path.name: path.read_text() for path in workspace.iterdir()} == {"note.txt": "changed"}


async def test_accepting_the_suggestions_stops_the_asking(model, workspace):
    asked = []

    async def always(_name, _input, context):
        asked.append(context.tool_use_id)
        return sdk.PermissionResultAllow(updated_permissions=context.suggestions)

    model.script(call("Bash", command="touch made"), call("Bash", command="touch made"), "Done")
    messages = await run("Go", can_use_tool=always)
    assert asked == [messages.all(sdk.AssistantMessage)[0].content[0].id]
    assert (workspace / "made").exists()


async def test_a_denial_can_interrupt(model):
    async def stop(*_):
        return sdk.PermissionResultDeny(message="Stop", interrupt=True)

    model.script(WRITE)
    async with connect(can_use_tool=stop) as client:
        assert (await turn(client, "Write")).result.terminal_reason == "aborted_tools"


async def test_hooks_decide_add_context_and_end_the_turn(model, workspace):
    hooks = {
        "UserPromptSubmit": on(says(additionalContext="The user likes plums")),
        "PreToolUse": on(says(permissionDecision="deny", permissionDecisionReason="No shell"), matcher="Bash")
        + on(says(permissionDecision="allow"), matcher="Write", on_failure="block"),
        "PostToolUse": on(lambda _: {"continue_": False, "stopReason": "Enough"}),
    }
    model.script(call("Bash", command="touch made"), WRITE)
    messages = await run("Go", hooks=hooks)
    assert "The user likes plums" in model.sent()
    assert "No shell" in messages.outputs[0]
    assert [path.name for path in workspace.iterdir()] == ["note.txt"]
    assert messages.result.terminal_reason == "hook_stopped"


async def test_a_guard_that_raises_blocks_the_call(model, workspace):
    model.script(WRITE, "Done")
    messages = await run("Write", hooks={"PreToolUse": on(lambda _: 1 / 0)}, permission_mode="acceptEdits")
    assert (len(messages.result.permission_denials), list(workspace.iterdir())) == (1, [])


async def test_a_command_hook_decides_and_is_reported(model, workspace):
    verdict = json.dumps(says(permissionDecision="allow")({"hook_event_name": "PreToolUse"}))
    settings = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": f"echo '{verdict}'"}]}]}}
    model.script(WRITE, "Done")
    messages = await run("Write", settings=json.dumps(settings), include_hook_events=True)
    events = [(event.subtype, event.hook_event_name) for event in messages.all(sdk.HookEventMessage)]
    assert events == [("hook_started", "PreToolUse"), ("hook_response", "PreToolUse")]
    assert (workspace / "note.txt").exists()
