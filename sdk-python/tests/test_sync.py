import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import WRITE, Gate, children, fails

import helmline
from helmline import TurnError
from helmline.sync import Client, Session, Turn, query


@pytest.mark.parametrize(
    ("blocking", "base"), [(Client, helmline.Client), (Session, helmline.Session), (Turn, helmline.Turn)]
)
def test_every_public_method_has_a_blocking_twin(blocking, base):
    assert {name for name in dir(base) if not name.startswith("_")} <= set(dir(blocking))


def test_a_conversation(script):
    with Client(**script("One two", "Three")) as client, client.session() as session:
        assert list(session.prompt("1").text()) == ["One ", "two"]
        session.set_permission_mode("plan")
        assert next(session.events())["permissionMode"] == "plan"
        assert list(session.steer("2"))[-1]["result"] == "Three"
        with session.fork() as fork:
            assert len(client.read_session(fork.id)) == 4
        with fails(TurnError, "replay_exhausted"):
            list(session.prompt("3"))
    assert children() == set()


async def test_it_works_inside_a_running_loop_as_in_a_notebook(script):
    assert query("Hi", **script("Hello.")).result().text == "Hello."


def test_threads_share_a_client(script):
    with Client(**script("Hello.")) as client, ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: client.session().prompt("Hi").result(), range(8)))
    assert len({result.session_id for result in results}) == 8


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_works_in_a_forked_child(script, workspace):
    options = script(WRITE, "Done.")
    query("Write", **options).result()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: query("Write", permission_mode="acceptEdits", **options).result()
    )
    child.start()
    child.join()
    assert (workspace / "note.txt").exists()


def test_a_plain_callback_can_call_the_session_and_an_async_one_is_told_not_to(script, caplog):
    def plain(_request):
        return session.context_usage()["totalTokens"] > 0

    async def deadlocking(request):
        return plain(request)

    with Client(**script(WRITE, "Done.")) as client:
        session = client.session(can_use_tool=deadlocking)
        assert len(session.prompt("Write").result().denials) == 1
        session = client.session(can_use_tool=plain)
        assert session.prompt("Write").result().denials == []
    assert "make it a plain def" in caplog.text


def test_leaving_an_iteration_stops_the_turn(script):
    turn = query("Write", can_use_tool=Gate().ask, **script(WRITE))
    for _ in turn:
        break
    with fails(TurnError, "interrupted"):
        turn.result()
    assert children() == set()


def test_ctrl_c_stops_the_turn_and_keeps_the_session(script):
    finished = threading.Event()

    def press_ctrl_c(_request):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        finished.wait()

    with Client(**script(WRITE, "Next.")) as client, client.session(can_use_tool=press_ctrl_c) as session:
        with pytest.raises(KeyboardInterrupt):
            session.prompt("Write").result()
        assert session.prompt("More").result().text == "Next."
    finished.set()
