"""The protocol over one process: frames as JSON, replies by id, and everything else by channel."""

from __future__ import annotations

import asyncio
import itertools
import json
import os
from collections.abc import Mapping
from typing import Any, Protocol

from ._binary import find_binary
from ._errors import HelmlineError, ProcessError, RequestError
from ._process import Process

_MAX_LINE_BYTES = 64 << 20
_CLOSE_SECONDS = 10

_decode = json.JSONDecoder().decode
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=os.fspath).encode


class Receiver(Protocol):
    def receive(self, frame: Any, size: int) -> None: ...
    def end(self, error: HelmlineError) -> None: ...


class Connection:
    def __init__(self, binary: str | os.PathLike[str] | None, home: str | os.PathLike[str] | None) -> None:
        # That variable would make the agent use another product's home folder and trust rules.
        env = {name: value for name, value in os.environ.items() if name != "CLAUDE_CODE_ENTRYPOINT"}
        if home is not None:
            env["HELMLINE_HOME"] = os.path.abspath(home)
        self.channels: dict[str, Receiver] = {}
        self._ids = itertools.count(1)
        self._replies: dict[str, asyncio.Future[Any]] = {}
        self._error: HelmlineError | None = None
        self._garbage = ""
        self._deadline: asyncio.TimerHandle | None = None
        self._process = Process(find_binary(binary), env, self._receive)
        self._watcher = asyncio.create_task(self._process.wait())
        self._watcher.add_done_callback(self._end)

    def new_id(self) -> str:
        return str(next(self._ids))

    def send(self, channel: str | None, frame: Mapping[str, Any]) -> None:
        if self._error:
            raise self._error.with_traceback(None)
        # A lone surrogate has no UTF-8 form, and Python's escape for it is also JSON's.
        line = _encode({**frame, "channel": channel}).encode(errors="backslashreplace")
        # The agent's own refusal could not say which request it was for.
        if len(line) > _MAX_LINE_BYTES:
            raise RequestError("line_too_long", f"a frame of {len(line)} bytes is over the limit of 64 MiB")
        self._process.write(line + b"\n")

    def post(self, channel: str | None, subtype: str, /, **fields: Any) -> str:
        """Sends a request without waiting for its reply, and returns its id."""
        request_id = self.new_id()
        request = {"subtype": subtype, **fields}
        self.send(channel, {"type": "control_request", "request_id": request_id, "request": request})
        return request_id

    async def request(self, channel: str | None, subtype: str, /, **fields: Any) -> Any:
        request_id = self.post(channel, subtype, **fields)
        reply = self._replies[request_id] = asyncio.get_running_loop().create_future()
        try:
            return await reply
        finally:
            del self._replies[request_id]

    async def close(self) -> None:
        if not self._error and not self._deadline:
            self.post(None, "close")
            self._deadline = asyncio.get_running_loop().call_later(_CLOSE_SECONDS, self._process.kill)
        await asyncio.wait([self._watcher])

    def _receive(self, line: bytes) -> None:
        try:
            frame = _decode(line.decode())
            kind = frame["type"]
        except (ValueError, TypeError, KeyError):
            # A lost frame could leave a call waiting for ever.
            self._garbage = self._garbage or f"it was killed for writing {line[:200]!r}, which is not a frame\n"
            self._process.kill()
            return
        if kind == "control_response":
            self._resolve(frame["response"])
        elif receiver := self.channels.get(frame.get("channel")):
            receiver.receive(frame, len(line))

    def _resolve(self, response: dict[str, Any]) -> None:
        reply = self._replies.get(response["request_id"])
        if reply is None or reply.done():
            return
        if response["subtype"] == "success":
            reply.set_result(response.get("response"))
        else:
            reply.set_exception(RequestError(response["error_code"], response["error"]))

    def _end(self, watcher: asyncio.Task[tuple[int, str]]) -> None:
        """The process has exited, or the loop is shutting down and has cancelled the watcher."""
        self._process.close_pipes()
        if self._deadline:
            self._deadline.cancel()
        if watcher.cancelled() or self._deadline:
            self._error = RequestError("session_ended", "the client is closed")
        else:
            exit_code, stderr = watcher.result()
            self._error = ProcessError(exit_code, stderr + self._garbage)
        for reply in self._replies.values():
            if not reply.done():
                reply.set_exception(self._error)
        while self.channels:
            self.channels.popitem()[1].end(self._error)
