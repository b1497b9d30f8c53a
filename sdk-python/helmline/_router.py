"""Sorting one channel's frames among its turns, its callbacks and its other events."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from ._callbacks import Callbacks
from ._errors import HelmlineError, RequestError, TurnError
from ._inbox import Inbox
from ._result import outcome_of

if TYPE_CHECKING:
    from ._connection import Connection
    from ._hints import Shape
    from ._turn import TurnState
    from .options import SessionOptions

_EVENT_BYTES = 1 << 20


class Router:
    def __init__(self, connection: Connection, options: SessionOptions, output: Shape | None) -> None:
        self.connection = connection
        self.channel = connection.new_id()
        self.output = output
        self.callbacks = Callbacks(options, functools.partial(connection.send, self.channel))
        self.session_id = ""
        self.events = Inbox()
        self.error: HelmlineError | None = None
        self._unsettled: dict[str, TurnState] = {}
        # The prompt that began the running turn, and those that joined it.
        self._running: list[TurnState] = []
        self._stop_on_start: set[str] = set()

    def submit(self, turn: TurnState, content: object, priority: str | None = None) -> None:
        frame = {"type": "user", "uuid": turn.id, "request_id": turn.id, "priority": priority}
        try:
            self.check_open()
            self.connection.send(self.channel, frame | {"message": {"role": "user", "content": content}})
        except HelmlineError as error:
            turn.settle(error)
        else:
            self._unsettled[turn.id] = turn
            turn.stop = functools.partial(self._stop, turn)

    def check_open(self) -> None:
        if self.error:
            raise self.error.with_traceback(None)

    def receive(self, frame: Any, size: int) -> None:
        match frame["type"]:
            case "control_request":
                self.callbacks.start(frame["request_id"], frame["request"])
            case "control_cancel_request":
                self.callbacks.cancel(frame["request_id"])
            case "command_lifecycle":
                self._follow(frame, size)
            case "result" if not self._unsettled.keys().isdisjoint(frame.get("user_message_uuids", ())):
                self._settle(frame, size)
            case "error" if turn := self._unsettled.pop(frame.get("request_id"), None):
                turn.settle(RequestError(frame["error"]["code"], frame["error"]["message"]))
            case "conversation_reset":
                self.session_id = frame["new_conversation_id"]
                self._deliver(frame, size)
            case _:
                self._deliver(frame, size)

    def end(self, error: HelmlineError) -> None:
        self.error = self.error or error
        self.connection.channels.pop(self.channel, None)
        self.callbacks.cancel_all()
        self.events.close()
        self._running.clear()
        while self._unsettled:
            self._unsettled.popitem()[1].settle(error)

    def _deliver(self, frame: Any, size: int) -> None:
        for turn in self._running:
            turn.deliver(frame, size)
        if not self._running:
            # Few hosts read these, so the oldest make room.
            while self.events.size > _EVENT_BYTES:
                self.events.take()
            self.events.put(frame, size)

    def _follow(self, receipt: Any, size: int) -> None:
        if not (turn := self._unsettled.get(receipt["command_uuid"])):
            return
        if receipt["state"] == "started":
            self._running.append(turn)
            turn.deliver(receipt, size)
            if turn.id in self._stop_on_start and len(self._running) == 1:
                self._stop(turn)
        elif receipt["state"] == "cancelled":
            self._forget(turn).settle(TurnError("cancelled", "the prompt was withdrawn before it ran"))

    def _settle(self, result: Any, size: int) -> None:
        outcome = outcome_of(result, self.output)
        for prompt_id in result["user_message_uuids"]:
            if turn := self._unsettled.get(prompt_id):
                turn.deliver(result, size)
                self._forget(turn).settle(outcome)

    def _forget(self, turn: TurnState) -> TurnState:
        if turn in self._running:
            self._running.remove(turn)
        self._stop_on_start.discard(turn.id)
        return self._unsettled.pop(turn.id)

    def _stop(self, turn: TurnState) -> None:
        if turn in self._running:
            if not any(other.readers for other in self._running if not other.abandoned):
                self.connection.post(self.channel, "interrupt", message_uuid=turn.id)
            return
        self.connection.post(self.channel, "cancel_async_message", message_uuid=turn.id)
        # It may have started unseen. Among other prompts, it may have joined a turn that they still need.
        if len(self._unsettled) == 1:
            self.connection.post(self.channel, "interrupt", message_uuid=turn.id)
        else:
            self._stop_on_start.add(turn.id)
