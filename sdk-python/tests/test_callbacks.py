import asyncio
import contextvars
import sys
import threading

import pytest
from support import WRITE, tool_results

from helmline import Client, Hook, query
from helmline.testing import call_tool


def broken(_):
    raise OSError("the callback broke")


async def self_cancelling(_):
    raise asyncio.CancelledError


def failing_test(_):
    pytest.fail("this raises no Exception")


async def test_true_allows(script, workspace):
    asked = []
    await query("Write", can_use_tool=lambda request: asked.append(request) or True, **script(WRITE, "Done."))
    assert [(request["tool_name"], request["input"]["content"]) for request in asked] == [("Write", "hello")]
    assert (workspace / "note.txt").read_text() == "hello"


async def test_an_approval_can_change_the_input(script, workspace):
    async def approve(request):
        return {"behavior": "allow", "updatedInput": request["input"] | {"content": "changed"}}

    await query("Write", can_use_tool=approve, **script(WRITE, "Done."))
    assert (workspace / "note.txt").read_text() == "changed"


@pytest.mark.parametrize(
    "callback",
    [None, lambda _: False, lambda _: None, lambda _: "no", lambda _: object(), broken, self_cancelling, sys.exit],
)
async def test_anything_but_a_yes_denies(script, workspace, callback):
    result = await query("Write", can_use_tool=callback, **script(WRITE, "Done."))
    assert [denial["tool_name"] for denial in result.denials] == ["Write"]
    assert list(workspace.iterdir()) == []


async def test_plain_callbacks_block_no_other_session_and_see_context_variables(script):
    user = contextvars.ContextVar("user")
    user.set("Ada")
    everyone = threading.Barrier(40)

    def approve(_request):
        everyone.wait()
        return user.get() == "Ada"

    async with Client(can_use_tool=approve, **script(call_tool("Bash", command="touch a"), "Done.")) as client:
        sessions = [await client.session() for _ in range(everyone.parties)]
        results = await asyncio.gather(*(session.prompt("Go") for session in sessions))
    assert [result.denials for result in results] == [[]] * everyone.parties


async def test_hooks_fire_in_order_where_they_match(script):
    seen = []

    async def record(event):
        seen.append(event["hook_event_name"])

    events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"]
    hooks = {event: [record] for event in events} | {"PreToolUse": [Hook(record, "Write"), Hook(broken, "Bash")]}
    await query("Write", hooks=hooks, permission_mode="acceptEdits", **script(WRITE, "Done."))
    assert seen == events


@pytest.mark.parametrize(
    ("hook", "reason"),
    [
        (lambda _: {"decision": "block", "reason": "not today"}, "not today"),
        (broken, "the callback broke"),
        (failing_test, "raises no Exception"),
        (lambda _: False, "dict or None"),
        (lambda _: {"permissionDecision": "deny"}, "unknown fields"),
        (lambda _: {"hookSpecificOutput": {"permission_decision": "deny"}}, "unknown fields"),
        (Hook(lambda _: asyncio.Event().wait(), timeout=0.05), "PreToolUse"),
    ],
)
async def test_a_guard_that_objects_or_fails_blocks_the_call(script, workspace, hook, reason):
    turn = query("Write", hooks={"PreToolUse": [hook]}, permission_mode="acceptEdits", **script(WRITE, "Done."))
    [(text, is_error)] = await tool_results(turn)
    assert is_error
    assert reason in text
    assert list(workspace.iterdir()) == []


@pytest.mark.parametrize("guard", [broken, Hook(broken, "Write"), [broken]])
async def test_a_session_adds_to_the_hooks_of_its_client(script, guard):
    seen = []
    async with Client(hooks={"PreToolUse": guard}, permission_mode="acceptEdits", **script(WRITE, "Done.")) as client:
        session = await client.session(hooks={"PreToolUse": seen.append, "Stop": seen.append})
        assert len((await session.prompt("Write")).denials) == 1
    assert [event["hook_event_name"] for event in seen] == ["PreToolUse", "Stop"]


async def test_any_hook_can_block_when_it_fails(script):
    hooks = {"UserPromptSubmit": Hook(broken, on_failure="block")}
    assert (await query("Hi", hooks=hooks, **script("Hello."))).text != "Hello."


async def test_a_misspelt_hook_event_is_refused(script):
    with pytest.raises(ValueError, match="PreTooluse"):
        await query("Write", hooks={"PreTooluse": [broken]}, **script(WRITE))


async def test_a_failed_callback_is_logged(script, caplog):
    await query("Write", can_use_tool=broken, **script(WRITE, "Done."))
    assert "OSError: the callback broke" in caplog.text
