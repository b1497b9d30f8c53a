"""Frames that wait to be read."""

from __future__ import annotations

import asyncio
from collections import deque
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import wire


class Inbox:
    """Adding never waits, so that a slow reader holds up no other session."""

    def __init__(self) -> None:
        self.size = 0
        self.is_awaited = False
        self._frames: deque[tuple[wire.Frame, int]] = deque()
        self._changed = asyncio.Event()
        self._closed = False

    def __bool__(self) -> bool:
        return bool(self._frames)

    def put(self, frame: wire.Frame, size: int) -> None:
        self._frames.append((frame, size))
        self.size += size
        self._changed.set()

    def take(self) -> wire.Frame:
        frame, size = self._frames.popleft()
        self.size -= size
        return frame

    def clear(self) -> None:
        self._frames.clear()
        self.size = 0

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    async def wait(self) -> bool:
        """Whether there is a frame to take. False means that none will come."""
        while not self._frames and not self._closed:
            self._changed.clear()
            self.is_awaited = True
            try:
                await self._changed.wait()
            finally:
                self.is_awaited = False
        return bool(self._frames)
