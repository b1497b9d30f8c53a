"""The event loop that the blocking API runs on. It has its own thread, so the caller's may be running another."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")

_loop: asyncio.AbstractEventLoop | None = None
_lock = threading.Lock()


def wait(start: Callable[[], Awaitable[T]]) -> T:
    """Calls `start` on the loop, and blocks until what it returns is done."""
    loop = _running_loop()
    if asyncio._get_running_loop() is loop:
        raise RuntimeError("an async callback cannot use helmline.sync, which would wait for it; make it a plain def")

    async def run() -> T:
        return await start()

    future = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        return future.result()
    finally:
        # After Ctrl-C, the work must not go on unseen.
        future.cancel()


def call(function: Callable[[], T]) -> T:
    """Calls a function that needs the loop."""

    async def run() -> T:
        return function()

    return wait(run)


def _running_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="helmline", daemon=True).start()
        return _loop


def _forget_loop() -> None:
    """Its thread does not exist in a forked child."""
    global _loop, _lock
    _loop, _lock = None, threading.Lock()


os.register_at_fork(after_in_child=_forget_loop)
