"""Answering the agent's requests with the user's callbacks."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from ._invoke import describe, invoke
from ._mcp import SERVER_NAME, ToolServer

if TYPE_CHECKING:
    from .options import HookCallback, SessionOptions

_log = logging.getLogger("helmline")


class Hook(NamedTuple):
    """A hook callback that is only for some tools, or has a timeout of its own in seconds."""

    callback: HookCallback
    matcher: str | None = None
    timeout: float | None = None
    on_failure: Literal["block", "continue"] | None = None
    """With "block", a hook that raises or times out blocks, as one for PreToolUse always does."""


def listed(hooks: HookCallback | Hook | Sequence[HookCallback | Hook]) -> Sequence[HookCallback | Hook]:
    return [hooks] if isinstance(hooks, Hook) or callable(hooks) else hooks


class Callbacks:
    def __init__(self, options: SessionOptions, send: Callable[[dict[str, Any]], None]) -> None:
        self._send = send
        self._can_use_tool = options.get("can_use_tool")
        self._server = ToolServer(options.get("tools") or ())
        self._hooks = {
            f"{event}:{position}": (event, hook if isinstance(hook, Hook) else Hook(hook))
            for event, hooks in (options.get("hooks") or {}).items()
            for position, hook in enumerate(listed(hooks))
        }
        _check_events({event for event, _ in self._hooks.values()})
        self._running: dict[str, asyncio.Task[None]] = {}

    def declare(self, initialize: dict[str, Any]) -> None:
        """Adds what makes the agent use these callbacks."""
        options = initialize["options"]
        if self._can_use_tool is not None:
            options["permission_prompt_tool"] = "stdio"
        if self._server.tools:
            initialize["sdkMcpServers"] = [SERVER_NAME]
        if rules := self._server.allow_rules():
            options["allowed_tools"] = [*options.get("allowed_tools", ()), *rules]
        for callback_id, (event, hook) in self._hooks.items():
            entry = {"hookCallbackIds": [callback_id], "matcher": hook.matcher, "timeout": hook.timeout}
            entry["onFailure"] = hook.on_failure
            initialize.setdefault("hooks", {}).setdefault(event, []).append(entry)

    def start(self, request_id: str, request: dict[str, Any]) -> None:
        self._running[request_id] = asyncio.create_task(self._respond(request_id, request))

    def cancel(self, request_id: str) -> None:
        if task := self._running.pop(request_id, None):
            task.cancel()

    def cancel_all(self) -> None:
        for request_id in list(self._running):
            self.cancel(request_id)

    async def _respond(self, request_id: str, request: dict[str, Any]) -> None:
        def reply(**fields: Any) -> None:
            if request_id in self._running:
                self._send({"type": "control_response", "response": {"request_id": request_id, **fields}})

        try:
            reply(subtype="success", response=await self._answer(request))
        except (asyncio.CancelledError, KeyboardInterrupt, GeneratorExit):
            reply(subtype="error", error="the callback was cancelled")
            raise
        except BaseException as error:  # Such as SystemExit, or what pytest.fail raises.
            _log.exception("a %s callback failed", request["subtype"])
            reply(subtype="error", error=describe(error))
        finally:
            self._running.pop(request_id, None)

    async def _answer(self, request: dict[str, Any]) -> Any:
        match request["subtype"]:
            case "can_use_tool" if self._can_use_tool is not None:
                answer = await invoke(self._can_use_tool, request)
                return {"behavior": "allow" if answer else "deny"} if isinstance(answer, bool) else answer
            case "hook_callback":
                event, hook = self._hooks[request["callback_id"]]
                output = await invoke(hook.callback, request["input"])
                # A guard that returns False must not be taken for one with no objection.
                if not isinstance(output, dict | None):
                    raise TypeError(f"a hook returns a dict or None, not {output!r}")
                if output and event == "PreToolUse":
                    _check_fields(output)
                return output or {}
            case "mcp_message":
                return {"mcp_response": await self._server.answer(request["message"])}
            case subtype:
                raise NotImplementedError(f"this SDK does not answer {subtype}")


def _check_events(events: set[str]) -> None:
    """The agent accepts any name, so a misspelt guard would never run."""
    if not events:
        return
    from .wire import HookEvent  # Slow to load.

    if unknown := events - set(get_args(HookEvent)):
        raise ValueError(f"unknown hook events: {', '.join(sorted(unknown))}")


def _check_fields(output: dict[str, Any]) -> None:
    """The agent ignores unknown fields, so a misspelt or misplaced denial would let its call run."""
    from .wire import HookOutput, HookSpecificOutput

    unknown = output.keys() - HookOutput.__annotations__
    unknown |= set(output.get("hookSpecificOutput") or ()) - HookSpecificOutput.__annotations__.keys()
    if unknown:
        raise ValueError(f"unknown fields in a hook's output: {', '.join(sorted(unknown))}")
