"""Calling the user's functions."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Callable
from typing import Any


async def invoke(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A plain function runs on a thread, since it may block, and the loop serves every session."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    value = await _on_thread(lambda: function(*args, **kwargs))
    return await value if inspect.isawaitable(value) else value


async def _on_thread(call: Callable[[], Any]) -> Any:
    """Not the loop's executor: a few callbacks that wait for a person would fill it, and would hold up exit."""
    loop, finished = asyncio.get_running_loop(), asyncio.Event()
    value: Any = None
    failure: BaseException | None = None

    def run() -> None:
        nonlocal value, failure
        try:
            value = call()
        except BaseException as error:
            failure = error
        with contextlib.suppress(RuntimeError):  # The loop may have closed.
            loop.call_soon_threadsafe(finished.set)

    threading.Thread(target=contextvars.copy_context().run, args=[run], name="helmline-callback", daemon=True).start()
    await finished.wait()
    if failure is not None:
        raise failure
    return value


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
