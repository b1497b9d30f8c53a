"""One conversation."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Generator
from typing import TYPE_CHECKING, Any, Generic, cast

from ._errors import HelmlineError, ProcessError, RequestError
from ._initialize import forked, initialize_request, overlay
from ._result import Output
from ._router import Router
from ._turn import Turn, TurnState

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import wire
    from ._connection import Connection
    from ._hints import Shape
    from .options import SessionOptions


class Session(Generic[Output]):
    """Opened by `Client.session`."""

    def __init__(self, router: Router, options: SessionOptions) -> None:
        self._router = router
        self._options = options
        self._closing: asyncio.Task[None] | None = None

    @property
    def id(self) -> str:
        """What `resume` takes. The prompt `/clear` changes it."""
        return self._router.session_id

    def prompt(self, content: wire.Content) -> Turn[Output]:
        """Sends a prompt now. If a turn is running, it waits for one of its own."""
        return self._submit(content, None)

    def steer(self, content: wire.Content) -> Turn[Output]:
        """Joins the running turn at its next step, and shares its result. With none running, it starts one."""
        return self._submit(content, "next")

    async def interrupt(self, *, cancel_queued: bool = False) -> None:
        """Stops the running turn. Waiting prompts still run, unless `cancel_queued` withdraws them."""
        await self.request("interrupt", cancel_queued=cancel_queued)

    async def set_model(self, model: str | None) -> None:
        """For later prompts. None means the default."""
        self._options["model"] = (await self.request("set_model", model=model))["model"]

    async def set_permission_mode(self, mode: wire.PermissionMode) -> None:
        await self.request("set_permission_mode", mode=mode)
        self._options["permission_mode"] = mode

    def fork(self, **options: Unpack[SessionOptions]) -> Opening[Output]:
        """A copy of the conversation so far, with this session's options under those given."""
        inherited = forked(self._options, self.id)
        return Opening(self._router.connection, overlay(inherited, options), self._router.output)

    async def context_usage(self) -> wire.ContextUsage:
        return cast("wire.ContextUsage", await self.request("get_context_usage"))

    async def rewind_files(self, turn_id: str, *, dry_run: bool = False, force: bool = False) -> wire.Rewind:
        """Puts back the files that Edit and Write changed since the turn with this `id` began."""
        reply = await self.request("rewind_files", user_message_id=turn_id, dry_run=dry_run, force=force)
        return cast("wire.Rewind", reply)

    async def request(self, subtype: str, /, **fields: Any) -> Any:
        """Sends any control request, and returns its reply."""
        self._router.check_open()
        return await self._router.connection.request(self._router.channel, subtype, **fields)

    async def events(self) -> AsyncGenerator[wire.Frame, None]:
        """The frames that belong to no turn, until the session ends. The newest 1 MiB of them wait for a reader."""
        while frame := await self._next_event():
            yield frame

    async def _next_event(self) -> wire.Frame | None:
        """One of `events`, or None once the session has ended."""
        if await self._router.events.wait():
            return self._router.events.take()
        if isinstance(self._router.error, ProcessError):
            raise self._router.error
        return None

    async def close(self) -> None:
        """Ends the session and its turns. Any task may call it, any number of times."""
        # A task of its own, because a callback that calls this is cancelled by it.
        self._closing = self._closing or asyncio.create_task(self._end())
        await asyncio.wait([self._closing])

    async def __aenter__(self) -> Session[Output]:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _submit(self, content: wire.Content, priority: str | None) -> Turn[Output]:
        state = TurnState(self._options.get("max_buffer_bytes"))
        self._router.submit(state, content, priority)
        return Turn(state)

    async def _end(self) -> None:
        router, ended = self._router, RequestError("session_ended", "the session is closed")
        router.error = router.error or ended
        with contextlib.suppress(HelmlineError):  # The process is gone, and the session with it.
            await router.connection.request(router.channel, "end_session")
        router.end(ended)


class Opening(Generic[Output]):
    """Await it for a Session, or use it in `async with`, which also closes the session."""

    def __init__(self, connection: Connection, options: SessionOptions, output: Shape | None) -> None:
        self.router = Router(connection, options, output)
        self._session: Session[Output] = Session(self.router, options)
        self._request = initialize_request(options, output)
        self.router.callbacks.declare(self._request)

    def __await__(self) -> Generator[Any, None, Session[Output]]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Session[Output]:
        self.router.connection.channels[self.router.channel] = self.router
        try:
            reply: wire.Initialized = await self._session.request("initialize", **self._request)
            # A misspelt option may have been a restriction.
            if unknown := reply["ignored_options"]:
                raise RequestError("invalid_option", f"unknown options: {', '.join(unknown)}")
        except BaseException:
            await self._session.close()
            raise
        self.router.session_id = reply["session_id"]
        return self._session

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()
