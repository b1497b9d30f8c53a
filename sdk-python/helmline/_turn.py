"""One prompt, as its caller sees it."""

from __future__ import annotations

import asyncio
import contextlib
import uuid
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._errors import BufferOverflowError
from ._inbox import Inbox
from ._result import Output, Result

if TYPE_CHECKING:
    from . import wire

Item = TypeVar("Item")

_DEFAULT_BUFFER_BYTES = 64 << 20


class TurnState:
    """The side of a turn that the SDK drives."""

    def __init__(self, max_buffer_bytes: int | None) -> None:
        self.loop = asyncio.get_running_loop()
        self.id = str(uuid.uuid4())
        self.inbox = Inbox()
        self.settled = asyncio.Event()
        self.stop: Callable[[], object] = lambda: None
        """Set by whoever runs the turn, and called if nobody wants the rest of it."""
        self.owner: asyncio.Task[None] | None = None
        """For a query, the task that ends with its process."""
        self.readers = 0
        self.abandoned = False
        self._limit = _DEFAULT_BUFFER_BYTES if max_buffer_bytes is None else max_buffer_bytes
        self._iterated = False
        self._keeps_frames = True
        self._outcome: Result[Any] | Exception

    def deliver(self, frame: wire.Frame, size: int) -> None:
        if not self._keeps_frames:
            return
        # A reader that is about to wake is keeping up, however large the frames are.
        if self.inbox.size > self._limit and not self.inbox.is_awaited and frame["type"] != "result":
            self.abandon()
            self.settle(BufferOverflowError(self._limit))
        else:
            self.inbox.put(frame, size)

    def settle(self, outcome: Result[Any] | Exception) -> None:
        if not self.settled.is_set():
            self._outcome = outcome
            self.settled.set()
            self.inbox.close()

    def abandon(self) -> None:
        self._drop_frames()
        if not self.abandoned and not self.settled.is_set():
            self.abandoned = True
            self.stop()

    def begin_iteration(self) -> None:
        if self._iterated or (not self._keeps_frames and not self.abandoned):
            raise RuntimeError("a turn can be iterated once, and not after waiting for its result")
        self._iterated = True
        self.readers += 1

    def end_iteration(self) -> None:
        self._drop_frames()
        self._leave()

    async def result(self) -> Result[Any]:
        if not self._iterated:
            self._drop_frames()
        self.readers += 1
        try:
            await self.ended()
        finally:
            self._leave()
        if isinstance(self._outcome, Exception):
            raise self._outcome.with_traceback(None)
        return self._outcome

    async def ended(self) -> None:
        await self.settled.wait()
        if self.owner:
            await asyncio.wait([self.owner])

    def _leave(self) -> None:
        self.readers -= 1
        if not self.readers and not self.settled.is_set():
            self.abandon()

    def _drop_frames(self) -> None:
        self._keeps_frames = False
        self.inbox.clear()


class Reader(Generic[Item]):
    """Iterates a turn.

    Not an async generator, whose cleanup after a `break` comes some time later, when it could stop the next prompt.
    """

    _state: TurnState | None = None

    def __init__(self, state: TurnState, pick: Callable[[wire.Frame], Item | None]) -> None:
        state.begin_iteration()
        self._state = state
        self._pick = pick

    def __aiter__(self) -> Reader[Item]:
        return self

    async def __anext__(self) -> Item:
        if (state := self._state) is None:
            raise StopAsyncIteration
        try:
            while state.inbox or await state.inbox.wait():
                if (item := self._pick(state.inbox.take())) is not None:
                    return item
            await state.result()
        except BaseException:
            self.close()
            raise
        self.close()
        raise StopAsyncIteration

    async def batch(self) -> list[Item]:
        """All that has arrived, and at least one item unless the turn is over."""
        try:
            items = [await self.__anext__()]
        except StopAsyncIteration:
            return []
        while self._state and self._state.inbox:
            if (item := self._pick(self._state.inbox.take())) is not None:
                items.append(item)
        return items

    async def aclose(self) -> None:
        self.close()

    def close(self) -> None:
        state, self._state = self._state, None
        if state is None:
            return
        if asyncio._get_running_loop() is state.loop:
            state.end_iteration()
        else:
            with contextlib.suppress(RuntimeError):  # The loop may have closed.
                state.loop.call_soon_threadsafe(state.end_iteration)

    __del__ = close


class Turn(Generic[Output]):
    """Await it for its result, or iterate it for its frames. Either raises TurnError if it fails.

    Leaving an iteration early, cancelling a wait, or leaving its `async with` block stops the turn.
    """

    def __init__(self, state: TurnState) -> None:
        self._state = state

    @property
    def id(self) -> str:
        """The prompt's uuid, as `rewind_files` takes it."""
        return self._state.id

    def __await__(self) -> Generator[Any, None, Result[Output]]:
        return self.result().__await__()

    async def result(self) -> Result[Output]:
        """The same as awaiting the turn, for where a coroutine is needed, as in `create_task`."""
        return await self._state.result()

    def __aiter__(self) -> Reader[wire.Frame]:
        return Reader(self._state, lambda frame: frame)

    def text(self) -> Reader[str]:
        """Only the model's text, as it arrives."""
        return Reader(self._state, _TextPicker())

    async def close(self) -> None:
        """Stops the turn if it still runs, and waits until it has ended."""
        self._state.abandon()
        await self._state.ended()

    async def __aenter__(self) -> Turn[Output]:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class _TextPicker:
    def __init__(self) -> None:
        self._streams = False

    def __call__(self, frame: wire.Frame) -> str | None:
        if frame.get("parent_tool_use_id"):
            return None
        if frame["type"] == "stream_event" and frame["event"]["type"] != "pipeline_event":
            self._streams = True
            text: str | None = frame["event"].get("delta", {}).get("text")
            return text or None
        if frame["type"] == "assistant" and not self._streams and not frame.get("error"):
            return "".join(block["text"] for block in frame["message"]["content"] if block["type"] == "text") or None
        return None
