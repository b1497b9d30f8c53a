import asyncio
import contextlib
import functools
import inspect
import os

import pytest

from helmline import testing


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """An empty current folder and home, and none of the developer's variables."""
    for name in os.environ.keys() - {"PATH", "HELMLINE_BINARY", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name in ("home", "workspace"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    # Should a test forget its script, it must not reach a provider.
    monkeypatch.setenv("HELMLINE_REPLAY", os.devnull)
    monkeypatch.chdir(tmp_path / "workspace")
    return tmp_path / "workspace"


@pytest.fixture
def script():
    with contextlib.ExitStack() as scripts:
        yield lambda *replies: scripts.enter_context(testing.script(*replies))


def pytest_collection_modifyitems(items):
    for item in items:
        if inspect.iscoroutinefunction(item.obj):
            item.obj = on_a_new_loop(item.obj)


def on_a_new_loop(test):
    """Also fails the test on an error that asyncio would only log."""

    async def watched(errors, fixtures):
        asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
        await test(**fixtures)

    @functools.wraps(test)
    def run(**fixtures):
        errors = []
        asyncio.run(watched(errors, fixtures))
        assert errors == []

    return run
