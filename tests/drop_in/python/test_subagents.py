import claude_agent_sdk as sdk
import pytest

from support import WRITE, call, run, text_of

TASK = "Survey the orchard"
AGENTS = {"scout": sdk.AgentDefinition(description="Looks around", prompt="You are a scout", tools=["Glob", "Write"])}


def survey(step, **more):
    delegate = call("Agent", description="Survey", prompt=TASK, subagent_type="scout", **more)
    return delegate, {**step, "to": TASK}, {"text": "Nine trees", "to": TASK}


@pytest.mark.parametrize("forward", [False, True])
async def test_a_subagent_reports_its_task_and_on_request_its_text(model, forward):
    model.script(*survey(call("Glob", pattern="*")), "Done")
    messages = await run("Go", agents=AGENTS, forward_subagent_text=forward)
    assert "You are a scout" in model.sent(1)
    assert "Nine trees" in messages.outputs[-1]
    [started], [ended] = messages.all(sdk.TaskStartedMessage), messages.all(sdk.TaskNotificationMessage)
    assert (ended.task_id, ended.status) == (started.task_id, "completed")
    assert messages.all(sdk.TaskProgressMessage)[0].last_tool_name == "Glob"
    child = [m.content for m in messages.all(sdk.AssistantMessage) if m.parent_tool_use_id == started.tool_use_id]
    assert ([sdk.TextBlock("Nine trees")] in child) == forward


async def test_a_query_waits_for_a_background_subagent_and_serves_its_callbacks(model, workspace):
    async def allow_subagents(_name, _input, context):
        return sdk.PermissionResultAllow() if context.agent_id else sdk.PermissionResultDeny()

    model.script(*survey(WRITE, run_in_background=True), "Started", "Finished")
    messages = await run("Go", agents=AGENTS, can_use_tool=allow_subagents)
    assert [ended.status for ended in messages.all(sdk.TaskNotificationMessage)] == ["completed"]
    assert (workspace / "note.txt").exists()
    assert "Nine trees" in model.sent()


async def test_a_transcript_is_read_from_disk_and_from_a_store(model):
    store = sdk.InMemorySessionStore()
    model.script(*survey(call("Glob", pattern="*")), "Done")
    messages = await run("Go", agents=AGENTS, session_store=store)
    session = messages.result.session_id
    [agent] = sdk.list_subagents(session)
    assert await sdk.list_subagents_from_store(store, session) == [agent]
    transcript = sdk.get_subagent_messages(session, agent)
    assert [text_of(row.message["content"]) for row in transcript] == [
        TASK,
        "[tool_use]",
        "[tool_result]",
        "Nine trees",
    ]
    assert {row.parent_tool_use_id for row in transcript} == {messages.all(sdk.TaskStartedMessage)[0].tool_use_id}
    assert await sdk.get_subagent_messages_from_store(store, session, agent) == transcript


async def test_large_definitions_arrive_whole(model):
    agents = {f"agent-{n}": sdk.AgentDefinition(description="Helps", prompt="word " * 3000) for n in range(20)}
    model.script("Hello")
    assert set((await run("Hi", agents=agents)).init["agents"]) >= agents.keys()
