import asyncio
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import WRITE, Gate, children, fails, text_of, wrapper

import helmline
from helmline import BinaryNotFoundError, Client, ProcessError, query

PACKAGE = Path(helmline.__file__).parent
REAL = '"$HELMLINE_BINARY" "$@"'


async def test_20_mb_frames_pass_each_way(script):
    text = "x" * 20_000_000
    turn = query(text, replay_user_messages=True, max_buffer_bytes=1 << 20, **script("Fine."))
    echoes = [text_of(frame["message"]["content"]) async for frame in turn if frame.get("isReplay")]
    assert echoes == [text]


async def test_line_separators_come_back_and_a_lone_surrogate_is_accepted(script):
    text = "a\u2028b\u2029c\x85\r😀"
    turn = query(text + "\ud83d", replay_user_messages=True, **script(text))
    echoes = [text_of(frame["message"]["content"]) async for frame in turn if frame.get("isReplay")]
    assert (echoes, (await turn).text) == ([text + "\ufffd"], text)


async def test_unknown_frames_pass_through(script, tmp_path):
    binary = wrapper(tmp_path, f"""{REAL} | sed -u 's/^{{"type":"assistant"/{{"type":"novelty"/'""")
    assert "novelty" in [frame["type"] async for frame in query("Hi", binary=binary, **script("Hi."))]


async def test_death_fails_all_that_is_pending(script, tmp_path):
    gate = Gate()
    binary = wrapper(tmp_path, f"seq 100000 >&2; echo last words >&2; exec {REAL}")
    async with Client(binary=binary, **script(WRITE)) as client, client.session(can_use_tool=gate.ask) as session:
        running, waiting = session.prompt("1"), session.prompt("2")
        await gate.reached.wait()
        (agent,) = children()
        os.kill(agent, signal.SIGKILL)
        pending = [running, waiting, session.context_usage(), anext(session.events()), client.list_sessions()]
        for error in await asyncio.gather(*pending, return_exceptions=True):
            assert (type(error), error.code, error.exit_code) == (ProcessError, "process_died", -9)
            assert error.stderr.endswith("100000\nlast words\n")
            assert len(error.stderr) == 8192
        with fails(ProcessError, "process_died"):
            await session.prompt("3")
        await gate.cancelled.wait()


@pytest.mark.parametrize(("body", "message"), [("exit 3", "code 3"), ("echo Usage; exec cat >/dev/null", "Usage")])
async def test_a_binary_that_is_not_helmline_is_reported(tmp_path, body, message):
    with pytest.raises(ProcessError, match=message):
        await query("Hi", binary=wrapper(tmp_path, body))


async def test_close_kills_a_process_that_will_not_end(tmp_path, monkeypatch):
    monkeypatch.setattr("helmline._connection._CLOSE_SECONDS", 0)
    async with Client(binary=wrapper(tmp_path, "exec cat >/dev/null")):
        assert len(children()) == 1
    assert children() == set()


async def test_options_stay_out_of_argv_and_the_entry_point_is_removed(script, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-py")
    binary = wrapper(tmp_path, f'echo "$@" $CLAUDE_CODE_ENTRYPOINT >launch; exec {REAL}')
    await query("Hi", binary=binary, system_prompt="A secret", **script("Hi."))
    assert Path("launch").read_text() == "--input-format stream-json --output-format stream-json\n"


async def test_a_missing_binary_is_a_clear_error(monkeypatch):
    with fails(BinaryNotFoundError, "binary_not_found") as caught:
        await query("Hi", binary="./absent")
    assert "./absent" in str(caught.value)
    monkeypatch.delenv("HELMLINE_BINARY")
    with pytest.raises(BinaryNotFoundError, match="no binary for"):
        await query("Hi")


def test_a_client_that_is_never_closed_ends_with_its_loop(script):
    async def forget():
        await Client(**script()).session()
        assert len(children()) == 1

    asyncio.run(forget())
    for thread in threading.enumerate():
        if thread.name == "helmline-reaper":
            thread.join()
    assert children() == set()


@pytest.mark.parametrize("packages", ["lib/python3.10/site-packages", "."])
def test_an_installed_package_finds_its_binary_and_imports_no_types(script, tmp_path, monkeypatch, packages):
    prefix = tmp_path / "prefix"
    shutil.copytree(PACKAGE, prefix / packages / "helmline")
    (prefix / "bin").mkdir()
    (prefix / "bin/helmline").symlink_to(os.environ["HELMLINE_BINARY"])
    monkeypatch.delenv("HELMLINE_BINARY")
    monkeypatch.setenv("HELMLINE_REPLAY", script("Hi.")["replay"])
    program = "import sys, helmline.sync as h; print(h.query('Hi').result().text, 'helmline.wire' in sys.modules)"
    # -S hides every installed package, so this also shows that none is needed.
    assert subprocess.check_output([sys.executable, "-S", "-c", program], cwd=prefix / packages) == b"Hi. False\n"
