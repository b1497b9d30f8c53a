"""The methods of ClaudeSDKClient. Those for MCP are in test_mcp.py."""

import claude_agent_sdk as sdk

from support import WRITE, call, connect, turn, until


async def test_server_info_and_context_usage(model):
    model.script("Hello")
    async with connect() as client:
        info = await client.get_server_info()
        assert "compact" in [command["name"] for command in info["commands"]]
        assert info["output_style"] == "default"
        await turn(client, "Hi")
        usage = await client.get_context_usage()
    assert usage.keys() >= sdk.ContextUsageResponse.__required_keys__
    assert 0 < usage["totalTokens"] < usage["maxTokens"]


async def test_the_model_and_the_mode_change_between_turns(model, workspace):
    model.script(WRITE, "Denied", WRITE, "Done", "Back")
    async with connect() as client:
        assert len((await turn(client, "Write")).result.permission_denials) == 1
        await client.set_model("claude-haiku-4-5")
        assert await client.set_permission_mode("acceptEdits") == {"mode": "acceptEdits"}
        await turn(client, "Write")
        await client.set_model(None)
        await turn(client, "Hi")
    first, _, changed, _, restored = (request["model"] for request in model.requests)
    assert (changed, restored, (workspace / "note.txt").read_text()) == ("claude-haiku-4-5", first, "written")


async def test_interrupt_ends_a_stalled_turn_and_the_next_one_works(model):
    model.script({"text": "Once upon", "stall": True}, "Back")
    async with connect(include_partial_messages=True) as client:
        await client.query("Tell a story")
        await until(client, sdk.StreamEvent)
        await client.interrupt()
        assert (await until(client, sdk.ResultMessage)).result.terminal_reason == "aborted_streaming"
        assert (await turn(client, "Again")).result.result == "Back"


async def test_rewind_files_goes_back_to_a_replayed_prompt(model, workspace):
    model.script(WRITE, "Done")
    replay = {"replay-user-messages": None}
    async with connect(enable_file_checkpointing=True, permission_mode="acceptEdits", extra_args=replay) as client:
        prompt = (await turn(client, "Write")).all(sdk.UserMessage)[0]
        assert (workspace / "note.txt").exists()
        await client.rewind_files(prompt.uuid)
    assert not (workspace / "note.txt").exists()


async def test_stop_task_kills_a_background_command(model):
    model.script(call("Bash", command="sleep 600", run_in_background=True), "Started")
    async with connect(allowed_tools=["Bash"]) as client:
        [started] = (await turn(client, "Sleep")).all(sdk.TaskStartedMessage)
        await client.stop_task(started.task_id)
        updated, ended = await until(client, sdk.TaskNotificationMessage)
    assert (updated.status, ended.status, ended.task_id) == ("killed", "stopped", started.task_id)


async def test_clear_resets_the_conversation(model):
    model.script("Noted", "Hello")
    async with connect() as client:
        before = (await turn(client, "I like plums")).result
        cleared = await turn(client, "/clear")
        await turn(client, "Hi")
    [reset] = cleared.all(sdk.ConversationResetMessage)
    assert (reset.session_id, reset.new_conversation_id) == (before.session_id, cleared.result.session_id)
    assert "plums" not in model.sent()
