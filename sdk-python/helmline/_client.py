"""One process, with its live and stored sessions."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._connection import Connection
from ._errors import RequestError, TurnError
from ._initialize import output_shape, overlay
from ._result import Output
from ._session import Opening
from ._turn import Turn, TurnState

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import wire
    from .options import Options, SessionOptions

_PAGE_ITEMS = 500


class Client:
    """One helmline process, started on first use. Session options given here are defaults for its sessions."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._binary = options.pop("binary", None)
        self._home = options.pop("home", None)
        self._defaults: SessionOptions = options
        self._connection: Connection | None = None
        self._closed = False

    def session(
        self, *, output: type[Output] | Mapping[str, Any] | None = None, **options: Unpack[SessionOptions]
    ) -> Opening[Output]:
        """Opens a session. With a type or a JSON Schema as `output`, each of its results has such a value."""
        return Opening(self._connect(), overlay(self._defaults, options), output_shape(output))

    async def list_sessions(
        self, cwd: str | os.PathLike[str] | None = None, *, all_workspaces: bool = False, limit: int | None = None
    ) -> list[wire.SessionInfo]:
        """The stored sessions of a workspace, the last used first."""
        workspace = None if all_workspaces else os.path.abspath(cwd or self._defaults.get("cwd") or ".")
        return await self._pages("list_sessions", "sessions", limit, cwd=workspace, all_workspaces=all_workspaces)

    async def read_session(self, session_id: str) -> list[wire.StoredMessage]:
        """A stored session's messages, the oldest first."""
        return await self._pages("get_session_messages", "messages", None, session_id=session_id)

    async def rename_session(self, session_id: str, name: str) -> None:
        await self._connect().request(None, "rename_session", session_id=session_id, title=name)

    async def delete_session(self, session_id: str) -> None:
        """Refused while the session is open."""
        await self._connect().request(None, "delete_session", session_id=session_id)

    async def close(self) -> None:
        """Ends every session, and waits for the process to exit. Any task may call it, any number of times."""
        self._closed = True
        if self._connection:
            await self._connection.close()

    async def __aenter__(self) -> Client:
        self._connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _connect(self) -> Connection:
        if self._closed:
            raise RequestError("session_ended", "the client is closed")
        self._connection = self._connection or Connection(self._binary, self._home)
        return self._connection

    async def _pages(self, subtype: str, key: str, limit: int | None, **fields: Any) -> list[Any]:
        items: list[Any] = []
        cursor = None
        while (wanted := _PAGE_ITEMS if limit is None else min(_PAGE_ITEMS, limit - len(items))) > 0:
            page = await self._connect().request(None, subtype, limit=wanted, cursor=cursor, **fields)
            items += page[key]
            if not (cursor := page["next_cursor"]):
                break
        return items


def query(
    prompt: wire.Content, *, output: type[Output] | Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> Turn[Output]:
    """Runs one prompt on a process of its own, which ends with the turn."""
    state = TurnState(options.get("max_buffer_bytes"))
    state.stop = lambda: state.settle(TurnError("cancelled", "the prompt was withdrawn before it ran"))
    state.owner = asyncio.create_task(_run_alone(Client(**options), state, prompt, output))
    return Turn(state)


async def _run_alone(client: Client, state: TurnState, prompt: wire.Content, output: Any) -> None:
    try:
        opening = client.session(output=output)
        await opening
        if not state.abandoned:
            opening.router.submit(state, prompt)
        await state.settled.wait()
    except Exception as error:
        state.settle(error)
    finally:
        await client.close()
