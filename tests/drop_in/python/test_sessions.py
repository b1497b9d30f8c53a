import json
import uuid

import claude_agent_sdk as sdk
import pytest

from support import connect, run, text_of, turn


def texts(rows):
    return [text_of(row.message["content"]) for row in rows]


async def test_resume_and_continue_keep_the_session_and_a_fork_leaves_it(model):
    model.script("A", "B", "C", "D")
    session = str(uuid.uuid4())
    await run("One", session_id=session)
    await run("Two", resume=session)
    await run("Three", continue_conversation=True)
    fork = (await run("Four", resume=session, fork_session=True)).result.session_id
    assert len(model.requests[-1]["messages"]) == 7
    assert texts(sdk.get_session_messages(session)) == ["One", "A", "Two", "B", "Three", "C"]
    assert texts(sdk.get_session_messages(fork)) == ["One", "A", "Two", "B", "Three", "C", "Four", "D"]


async def test_a_truncating_resume_drops_only_the_named_turn(model):
    model.script("A", "B", "C")
    async with connect() as client:
        await turn(client, "One")
        session = (await turn(client, "Mistake")).result.session_id
    first, answer, mistake, _ = (row.uuid for row in sdk.get_session_messages(session))
    fields = {"resume": session, "fork_session": True, "resume_session_at": answer}
    with pytest.raises(sdk.ClaudeSDKError, match="Resume rejected by --resume-drops-turn:"):
        await run("Two", resume_drops_turn=first, **fields)
    fork = (await run("Two", resume_drops_turn=mistake, **fields)).result.session_id
    assert texts(sdk.get_session_messages(fork)) == ["One", "A", "Two", "C"]


async def test_the_helpers_list_rename_tag_fork_and_delete_our_journals(model, workspace):
    model.script("A", "B", "C")
    session = (await run("About plums")).result.session_id
    [listed] = sdk.list_sessions(str(workspace))
    assert (listed.session_id, listed.summary, listed.cwd) == (session, "About plums", str(workspace))
    assert listed.created_at

    sdk.rename_session(session, "Plums")
    sdk.tag_session(session, "ripe")
    await run("More", resume=session)
    info = sdk.get_session_info(session)
    assert (info.custom_title, info.tag) == ("Plums", "ripe")

    fork = sdk.fork_session(session).session_id
    sdk.delete_session(session)
    await run("Again", resume=fork)
    assert "About plums" in model.sent()
    assert texts(sdk.get_session_messages(fork)) == ["About plums", "A", "More", "B", "Again", "C"]


async def test_a_compacted_journal_is_read_from_its_summary(model):
    model.script("Noted", "They like plums", "Plums")
    async with connect() as client:
        for prompt in ("Remember this", "/compact", "Which fruit?"):
            session = (await turn(client, prompt)).result.session_id
    rows = texts(sdk.get_session_messages(session))
    assert "They like plums" in rows[0]
    assert rows[-2:] == ["Which fruit?", "Plums"]


@pytest.mark.parametrize("flush", ["batched", "eager"])
async def test_a_store_is_enough_to_resume_with_the_users_settings(model, tmp_path, flush):
    store = sdk.InMemorySessionStore()
    fields = {"session_store": store, "session_store_flush": flush}
    model.script("A", "B", "C")
    session = (await run("One", **fields)).result.session_id
    sdk.delete_session(session)
    (tmp_path / "home/.claude/settings.json").write_text(
        json.dumps({"env": {"ANTHROPIC_API_KEY": "key-from-settings"}})
    )
    await run("Two", resume=session, **fields)
    await run("Three", continue_conversation=True, **fields)
    assert (len(model.requests[-1]["messages"]), model.requests[-1]["headers"]["x-api-key"]) == (5, "key-from-settings")
    assert texts(await sdk.get_session_messages_from_store(store, session)) == ["One", "A", "Two", "B", "Three", "C"]
    rows = await store.load({"project_key": sdk.project_key_for_directory(), "session_id": session})
    uuids = [row["uuid"] for row in rows if "uuid" in row]
    assert len(uuids) == len(set(uuids))
    assert [info.session_id for info in await sdk.list_sessions_from_store(store)] == [session]


async def test_a_fork_made_in_a_store_resumes(model):
    store = sdk.InMemorySessionStore()
    model.script("A", "B")
    session = (await run("About plums")).result.session_id
    await sdk.import_session_to_store(session, store)
    fork = (await sdk.fork_session_via_store(store, session)).session_id
    await run("More", resume=fork, session_store=store)
    assert texts(await sdk.get_session_messages_from_store(store, fork)) == ["About plums", "A", "More", "B"]


async def test_a_fork_over_the_sdks_line_limit_reaches_the_store(model):
    store, prompt = sdk.InMemorySessionStore(), "word " * 80_000
    model.script("A", "B", "C", "D")
    async with connect(model="claude-opus-4-7") as client:
        for _ in range(3):
            session = (await turn(client, prompt)).result.session_id
    await sdk.import_session_to_store(session, store)
    fork = (await run("More", resume=session, fork_session=True, session_store=store)).result.session_id
    assert texts(await sdk.get_session_messages_from_store(store, fork))[::2] == [prompt] * 3 + ["More"]
