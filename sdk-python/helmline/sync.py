"""The blocking API: the asyncio one, call for call. It works from any thread, and inside a running loop."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable, Generator, Mapping
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

from . import _client, _session, _turn
from ._background import call, wait
from ._result import Output, Result

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from . import wire
    from .options import Options, SessionOptions

__all__ = ["Client", "Session", "Turn", "query"]

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(method: Callable[Concatenate[Any, P], Awaitable[T]]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def blocking(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return wait(lambda: method(self._inner, *args, **kwargs))

    return blocking


def _iterate(reader: _turn.Reader[T]) -> Generator[T, None, None]:
    try:
        # In batches, because crossing threads costs more than a frame does.
        while items := wait(reader.batch):
            yield from items
    finally:
        reader.close()


class _Closing:
    _inner: Any

    def close(self) -> None:
        """Ends it, and waits until it has ended. Any thread may call this, any number of times."""
        wait(self._inner.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Turn(_Closing, Generic[Output]):
    """Call `result`, or iterate it for its frames. Leaving an iteration early, or Ctrl-C, stops the turn."""

    def __init__(self, inner: _turn.Turn[Output]) -> None:
        self._inner: _turn.Turn[Output] = inner

    @property
    def id(self) -> str:
        """The prompt's uuid, as `rewind_files` takes it."""
        return self._inner.id

    def result(self) -> Result[Output]:
        """Waits for the end of the turn. Raises TurnError if it failed."""
        return wait(self._inner.result)

    def __iter__(self) -> Generator[wire.Frame, None, None]:
        return _iterate(call(self._inner.__aiter__))

    def text(self) -> Generator[str, None, None]:
        """Only the model's text, as it arrives."""
        return _iterate(call(self._inner.text))


class Session(_Closing, Generic[Output]):
    """Opened by `Client.session`."""

    def __init__(self, inner: _session.Session[Output]) -> None:
        self._inner: _session.Session[Output] = inner

    @property
    def id(self) -> str:
        """What `resume` takes. The prompt `/clear` changes it."""
        return self._inner.id

    def prompt(self, content: wire.Content) -> Turn[Output]:
        """Sends a prompt now. If a turn is running, it waits for one of its own."""
        return Turn(call(lambda: self._inner.prompt(content)))

    def steer(self, content: wire.Content) -> Turn[Output]:
        """Joins the running turn at its next step, and shares its result. With none running, it starts one."""
        return Turn(call(lambda: self._inner.steer(content)))

    def fork(self, **options: Unpack[SessionOptions]) -> Session[Output]:
        """A copy of the conversation so far, with this session's options under those given."""
        return Session(wait(lambda: self._inner.fork(**options)))

    def events(self) -> Generator[wire.Frame, None, None]:
        """The frames that belong to no turn, until the session ends."""
        while frame := wait(self._inner._next_event):
            yield frame

    interrupt = _blocking(_session.Session.interrupt)
    set_model = _blocking(_session.Session.set_model)
    set_permission_mode = _blocking(_session.Session.set_permission_mode)
    context_usage = _blocking(_session.Session.context_usage)
    rewind_files = _blocking(_session.Session.rewind_files)
    request = _blocking(_session.Session.request)


class Client(_Closing):
    """One helmline process, started on first use. Session options given here are defaults for its sessions."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._inner: _client.Client = _client.Client(**options)

    def session(
        self, *, output: type[Output] | Mapping[str, Any] | None = None, **options: Unpack[SessionOptions]
    ) -> Session[Output]:
        """Opens a session. With a type or a JSON Schema as `output`, each of its results has such a value."""
        return Session(wait(lambda: self._inner.session(output=output, **options)))

    list_sessions = _blocking(_client.Client.list_sessions)
    read_session = _blocking(_client.Client.read_session)
    rename_session = _blocking(_client.Client.rename_session)
    delete_session = _blocking(_client.Client.delete_session)


def query(
    prompt: wire.Content, *, output: type[Output] | Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> Turn[Output]:
    """Runs one prompt on a process of its own, which ends with the turn."""
    return Turn(call(lambda: _client.query(prompt, output=output, **options)))
