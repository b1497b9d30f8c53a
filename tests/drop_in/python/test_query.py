import claude_agent_sdk as sdk
import pytest

from support import call, run, text_of


async def test_a_query_gives_typed_messages(model, workspace):
    (workspace / "a.txt").write_text("plum")
    model.script({"thinking": "Hm", **call("Read", file_path="a.txt")}, "It says plum")
    messages = await run("What does a.txt say?")
    blocks = [type(block) for message in messages.all(sdk.AssistantMessage) for block in message.content]
    assert blocks == [sdk.ThinkingBlock, sdk.ToolUseBlock, sdk.TextBlock]
    assert messages[0].data["cwd"] == str(workspace)
    assert "plum" in messages.outputs[0]
    result = messages[-1]
    assert (result.subtype, result.result, result.usage["input_tokens"]) == ("success", "It says plum", 200)
    assert result.total_cost_usd > 0
    assert messages.all(sdk.StreamEvent) == []


async def test_partial_messages_add_up_to_the_reply(model):
    model.script("One two\u2028 three")
    events = [message.event for message in (await run("Count", include_partial_messages=True)).all(sdk.StreamEvent)]
    assert (events[0]["type"], events[-1]["type"]) == ("message_start", "message_stop")
    assert "".join(event.get("delta", {}).get("text", "") for event in events) == "One two\u2028 three"


async def test_streamed_prompts_each_get_a_result_with_their_origin(model):
    async def prompts():
        yield {"type": "user", "message": {"role": "user", "content": "One"}, "origin": {"kind": "human"}}
        yield {"type": "user", "message": {"role": "user", "content": "Two"}}

    model.script("A", "B")
    results = (await run(prompts())).all(sdk.ResultMessage)
    assert [(result.result, result.origin) for result in results] == [("A", {"kind": "human"}), ("B", None)]


@pytest.mark.parametrize(
    "system_prompt",
    [
        "- Be a pirate",
        {"type": "file", "path": "prompt.txt"},
        {"type": "preset", "preset": "claude_code", "append": "- Be a pirate", "exclude_dynamic_sections": True},
    ],
)
async def test_each_form_of_system_prompt_reaches_the_model(model, workspace, system_prompt):
    (workspace / "prompt.txt").write_text("- Be a pirate")
    model.script("Arr")
    await run("Hi", system_prompt=system_prompt)
    assert "- Be a pirate" in text_of(model.requests[0]["system"])


async def test_model_options_reach_the_request(model):
    model.script("A", "B")
    thinking = {"type": "adaptive", "display": "summarized"}
    await run("Hi", model="claude-opus-4-7", effort="max", thinking=thinking, tools=["Read"])
    await run("Hi", model="claude-haiku-4-5", env={"MAX_THINKING_TOKENS": "2000"}, tools=[])
    adaptive, budget = model.requests
    assert (adaptive["thinking"], adaptive["output_config"]["effort"], model.offered(0)) == (thinking, "max", {"Read"})
    assert (budget["thinking"]["budget_tokens"], model.offered(1)) == (2000, set())


async def test_structured_output_follows_tool_use(model):
    schema = {"type": "object", "properties": {"kind": {"enum": ["plum", "pear"]}}, "required": ["kind"]}
    model.script(call("Glob", pattern="*"), call("StructuredOutput", kind="fig"), call("StructuredOutput", kind="pear"))
    messages = await run("Which?", output_format={"type": "json_schema", "schema": schema})
    assert messages.result.structured_output == {"kind": "pear"}


async def test_a_failure_is_raised_with_its_cause(model):
    model.script({"error": {"status": 404, "message": "No such model"}})
    with pytest.raises(sdk.ResultError, match="No such model") as caught:
        await run("Hi")
    assert (caught.value.subtype, caught.value.api_error_status) == ("error_during_execution", 404)


async def test_an_edit_of_a_large_file_stays_under_the_sdks_line_limit(model, workspace):
    (workspace / "big.txt").write_text("plum\n" + "a line of filler\n" * 100_000)
    edit = call("Edit", file_path="big.txt", old_string="plum", new_string="pear")
    model.script(call("Read", file_path="big.txt", limit=5), edit, "Done")
    await run("Edit", permission_mode="acceptEdits", session_store=sdk.InMemorySessionStore())
    assert (workspace / "big.txt").read_text().startswith("pear\n")
