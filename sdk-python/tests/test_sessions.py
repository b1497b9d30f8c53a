import asyncio

import pytest
from support import WRITE, Gate, children, fails, text_of

from helmline import Client, RequestError, TurnError, query
from helmline.testing import call_tool


async def prompts_of(client, session_id):
    return [
        text_of(row["message"]["content"]) for row in await client.read_session(session_id) if row["type"] == "user"
    ]


async def test_many_sessions_share_one_process(script, workspace):
    folders = [workspace / str(number) for number in range(20)]
    async with Client(permission_mode="acceptEdits", **script(WRITE, "Done.")) as client:
        for folder in folders:
            folder.mkdir()
        sessions = await asyncio.gather(*(client.session(cwd=folder) for folder in folders))
        results = await asyncio.gather(*(session.prompt("Write") for session in sessions))
        assert len(children()) == 1
    assert [result.session_id for result in results] == [session.id for session in sessions]
    assert all((folder / "note.txt").exists() for folder in folders)


async def test_resume_continue_and_fork(script):
    options = script("Yes.", "Yes.")
    session_id = (await query("First", name="plan", **options)).session_id
    assert (await query("Second", continue_=True, **options)).session_id == session_id
    async with Client(**options) as client, client.session(resume="plan") as session:
        await session.set_model("haiku")
        async with session.fork() as fork:
            await fork.prompt("Third")
            assert "haiku" in (await fork.context_usage())["model"]
        assert await prompts_of(client, session.id) == ["First", "Second"]
        assert await prompts_of(client, fork.id) == ["First", "Second", "Third"]


async def test_stored_sessions_are_listed_read_renamed_and_deleted_across_pages(script, monkeypatch):
    monkeypatch.setattr("helmline._client._PAGE_ITEMS", 2)
    async with Client(**script("a", "b", "c")) as client:
        for _ in range(5):
            async with client.session() as session:
                await asyncio.gather(*map(session.prompt, "123"))
        assert await prompts_of(client, session.id) == ["1", "2", "3"]
        assert len(await client.list_sessions(limit=3)) == 3
        await client.rename_session(session.id, "last")
        names = {stored["session_id"]: stored.get("name") for stored in await client.list_sessions()}
        assert (len(names), names[session.id]) == (5, "last")
        await client.delete_session(session.id)
        assert len(await client.list_sessions(all_workspaces=True)) == 4
        with fails(RequestError, "session_not_found"):
            await client.read_session(session.id)


async def test_a_mode_change_is_an_event_and_its_edit_can_be_rewound(script, workspace):
    async with Client(**script(WRITE, "Done.")) as client, client.session() as session:
        await session.set_permission_mode("acceptEdits")
        turn = session.prompt("Write")
        await turn
        assert (await session.rewind_files(turn.id, dry_run=True))["filesChanged"] == [str(workspace / "note.txt")]
        await session.rewind_files(turn.id)
    assert list(workspace.iterdir()) == []
    assert [event["permissionMode"] async for event in session.events()] == ["acceptEdits"]


async def test_clear_changes_the_id(script):
    async with Client(**script("Hi.")) as client, client.session() as session:
        before = session.id
        await session.prompt("/clear")
        assert before != session.id == (await session.prompt("Hi")).session_id


async def test_a_refused_request_has_its_code(script):
    async with Client(**script()) as client, client.session() as session:
        assert await session.request("cancel_async_message", message_uuid="none") == {"cancelled": False}
        with fails(RequestError, "unsupported_request"):
            await session.request("make_coffee")


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"disalowed_tools": ["Write"]}, "invalid_option"),
        ({"max_turns": "many"}, "invalid_frame"),
        ({"resume": "nothing"}, "session_not_found"),
    ],
)
async def test_nothing_runs_with_a_bad_option(script, workspace, options, code):
    with fails(RequestError, code):
        await query("Write", permission_mode="acceptEdits", **options, **script(WRITE))
    assert (children(), list(workspace.iterdir())) == (set(), [])


async def test_a_session_adds_to_the_deny_rules_and_variables_of_its_client(script, workspace):
    options = script(WRITE, call_tool("Bash", command="echo $A$B > sum"), "Done.")
    async with Client(disallowed_tools=["Edit(note.txt)"], env={"A": "1"}, **options) as client:
        session = await client.session(disallowed_tools=["Grep"], env={"B": "2"}, permission_mode="bypassPermissions")
        assert [denial["tool_name"] for denial in (await session.prompt("Go")).denials] == ["Write"]
    assert (workspace / "sum").read_text() == "12\n"


async def test_a_deny_rule_outside_a_list_is_refused(script):
    with fails(RequestError, "invalid_option"):
        await query("Hi", disallowed_tools="Bash", **script("Hi."))


async def test_builtin_tools_and_paths_reach_the_agent(script, workspace):
    turn = query("Hi", builtin_tools=["Read"], add_dir=[workspace.parent], **script("Hi."))
    assert [frame["tools"] async for frame in turn if frame.get("subtype") == "init"] == [["Read"]]


@pytest.mark.parametrize("what", ["session", "client"])
async def test_other_tasks_can_close_during_a_turn(script, what):
    gate = Gate()
    async with Client(**script(WRITE)) as client, client.session(can_use_tool=gate.ask) as session:
        turn, target = session.prompt("Write"), {"session": session, "client": client}[what]
        await gate.reached.wait()
        await asyncio.gather(target.close(), target.close())
        with fails(TurnError, "session_ended"):
            await turn
        with fails(RequestError, "session_ended"):
            await session.prompt("More")
        await gate.cancelled.wait()
    assert children() == set()


async def test_a_callback_can_close_its_own_session(script):
    async def close(_request):
        await session.close()

    async with Client(**script(WRITE)) as client:
        session = await client.session(can_use_tool=close)
        with fails(TurnError, "session_ended"):
            await session.prompt("Write")
        assert [event async for event in session.events()] == []
