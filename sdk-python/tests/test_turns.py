import asyncio
import pickle

import pytest
from support import WRITE, Gate, children, fails

from helmline import BufferOverflowError, Client, RequestError, TurnError, query
from helmline.testing import error

LONG = "word " * 3000


async def test_a_query_gives_its_result_once_its_process_is_gone(script, workspace):
    options = script(WRITE, {"text": "Done.", "usage": {"input_tokens": 1000, "output_tokens": 10}})
    result = await query("Write it", model="sonnet", permission_mode="acceptEdits", **options)
    assert (result.text, result.output, result.denials) == ("Done.", None, [])
    assert result.usage["input_tokens"] == 1000
    assert result.cost_usd > 0
    assert (workspace / "note.txt").read_text() == "hello"
    assert children() == set()


async def test_a_turn_yields_its_frames_and_then_still_has_its_result(script):
    turn = query([{"type": "text", "text": "Hi"}], include_partial_messages=False, **script("Hello."))
    frames = [frame async for frame in turn]
    assert [frame["type"] for frame in frames] == ["command_lifecycle", "system", "assistant", "result"]
    assert (await turn).frame == frames[-1]
    with pytest.raises(RuntimeError, match="once"):
        aiter(turn)


@pytest.mark.parametrize(("partial", "pieces"), [(None, ["One ", "two"]), (False, ["One two"])])
async def test_text_arrives_in_pieces_or_whole(script, partial, pieces):
    turn = query("Count", include_partial_messages=partial, **script({"thinking": "Hm.", "text": "One two"}))
    assert [text async for text in turn.text()] == pieces


async def test_a_failure_raises_with_its_result_after_the_last_frame(script):
    turn, frames = query("Hi", **script(error(401, "bad key"))), []
    with fails(TurnError, "authentication_failed") as caught:
        async for frame in turn:
            frames.append(frame)
    assert caught.value.result.frame == frames[-1]
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.code, copy.result) == (TurnError, "authentication_failed", caught.value.result)
    assert "bad key" in str(copy)


async def test_a_bad_prompt_fails_alone(script):
    async with Client(**script("Fine.")) as client, client.session() as session:
        with fails(RequestError, "invalid_frame"):
            await session.prompt(5)
        with fails(TurnError, "invalid_prompt"):
            await session.prompt("")
        with fails(RequestError, "line_too_long"):
            await session.prompt("x" * (64 << 20))
        assert (await session.prompt("Hi")).text == "Fine."


async def test_queued_prompts_each_get_their_own_frames(script):
    async with Client(**script("One", "Two")) as client, client.session() as session:
        first, second = session.prompt("1"), session.prompt("2")
        assert [text async for text in second.text()] == ["Two"]
        assert [text async for text in first.text()] == ["One"]


async def test_steering_shares_the_running_turn_and_an_unread_steer_does_not_stop_it(script):
    gate = Gate()
    async with Client(**script(WRITE, LONG)) as client:
        session = await client.session(can_use_tool=gate.ask, max_buffer_bytes=10_000)
        first = asyncio.create_task(session.prompt("Write").result())
        await gate.reached.wait()
        unread, joined = session.steer("Also this"), session.steer("And this")
        gate.opened.set()
        assert await joined == await first
        assert first.result().frame["user_message_uuids"][1:] == [unread.id, joined.id]


async def test_an_interrupt_cancels_the_callback_and_can_withdraw_what_waits(script):
    gate = Gate()
    async with Client(**script(WRITE)) as client, client.session(can_use_tool=gate.ask) as session:
        running, waiting = session.prompt("1"), session.prompt("2")
        await gate.reached.wait()
        await session.interrupt(cancel_queued=True)
        with fails(TurnError, "interrupted"):
            await running
        with fails(TurnError, "cancelled"):
            await waiting
        await gate.cancelled.wait()


async def test_leaving_an_iteration_stops_that_turn_and_not_the_next(script):
    async with Client(**script(WRITE, "Next.")) as client, client.session(can_use_tool=Gate().ask) as session:
        turn = session.prompt("1")
        async for frame in turn:
            if frame["type"] == "assistant":
                break
        assert (await session.prompt("2")).text == "Next."
        with fails(TurnError, "interrupted"):
            await turn


async def test_leaving_a_query_ends_its_process(script):
    turn = query("Write", can_use_tool=Gate().ask, **script(WRITE))
    async for _ in turn:
        break
    with fails(TurnError, "interrupted"):
        await turn
    assert children() == set()


async def test_a_query_that_is_closed_at_once_never_runs(script, workspace):
    async with query("Write", permission_mode="acceptEdits", **script(WRITE)) as turn:
        pass
    with fails(TurnError, "cancelled"):
        await turn
    assert (children(), list(workspace.iterdir())) == (set(), [])


async def test_cancelling_a_wait_stops_the_turn(script):
    gate = Gate()
    turn = query("Write", can_use_tool=gate.ask, **script(WRITE))
    waiting = asyncio.create_task(turn.result())
    await gate.reached.wait()
    waiting.cancel()
    await gate.cancelled.wait()
    with fails(TurnError, "interrupted"):
        await turn


async def test_closing_a_waiting_turn_withdraws_only_that(script):
    gate = Gate()
    async with Client(**script(WRITE, "Done.")) as client, client.session(can_use_tool=gate.ask) as session:
        running, waiting = session.prompt("1"), session.prompt("2")
        await waiting.close()
        gate.opened.set()
        assert (await running).text == "Done."
        with fails(TurnError, "cancelled"):
            await waiting


async def test_an_unread_turn_overflows_and_is_interrupted_while_an_awaited_one_runs(script):
    async with Client(max_buffer_bytes=10_000, **script({"text": LONG} | WRITE, "Done.")) as client:
        neglected = await client.session(can_use_tool=Gate().ask)
        attended = await client.session(permission_mode="acceptEdits")
        unread, behind = neglected.prompt("Talk"), asyncio.create_task(neglected.prompt("/clear").result())
        assert (await attended.prompt("Talk")).text == "Done."
        # Its gate never opens, so only an interrupt lets the next prompt run.
        await behind
        with fails(BufferOverflowError, "buffer_overflow"):
            await unread


@pytest.mark.parametrize("partial", [True, False])
async def test_a_pipeline_waits_for_a_yes(script, partial):
    plan = '{"steps": [{"id": "a", "prompt": "Do it", "confirm": true}]}'
    options = {"pipeline": plan, "include_partial_messages": partial}
    async with Client(**script("Did it.")) as client, client.session(**options) as session:
        assert (await session.prompt("Go")).pipeline["status"] == "input_required"
        turn = session.prompt("yes")
        assert [text async for text in turn.text()] == ["Did it."]
        assert (await turn).pipeline["status"] == "completed"
