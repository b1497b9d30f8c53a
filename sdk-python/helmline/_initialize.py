"""From keyword options to the `initialize` request."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from ._callbacks import listed
from ._errors import RequestError
from ._hints import Shape, shape_of_type, unchecked

if TYPE_CHECKING:
    from .options import SessionOptions

_WIRE_NAMES = {"continue_": "continue", "builtin_tools": "tools"}
_SDK_OPTIONS = {"cwd", "can_use_tool", "tools", "hooks", "max_buffer_bytes"}
_SESSION_CHOICE = {"session_id", "continue_", "name", "resume_session_at", "resume_drops_turn"}


def overlay(defaults: SessionOptions, options: SessionOptions) -> SessionOptions:
    """As with the agent's launch flags, deny rules add up and `env` merges. Hooks add up too, as they may be guards."""
    # Spread into letters, it would deny nothing.
    if any(isinstance(each.get("disallowed_tools"), str) for each in (defaults, options)):
        raise RequestError("invalid_option", "disallowed_tools takes a list of rules, not a string")
    merged = defaults | options
    if denied := defaults.get("disallowed_tools"):
        merged["disallowed_tools"] = [*denied, *(options.get("disallowed_tools") or ())]
    if env := defaults.get("env"):
        merged["env"] = env | (options.get("env") or {})
    if hooks := defaults.get("hooks"):
        added = options.get("hooks") or {}
        merged["hooks"] = {
            event: [*listed(hooks.get(event, ())), *listed(added.get(event, ()))] for event in {**hooks, **added}
        }
    return merged


def forked(options: SessionOptions, session_id: str) -> SessionOptions:
    kept = {name: value for name, value in options.items() if name not in _SESSION_CHOICE}
    return cast("SessionOptions", kept | {"resume": session_id, "fork_session": True})


def output_shape(output: object) -> Shape | None:
    if output is None:
        return None
    return unchecked(output) if isinstance(output, Mapping) else shape_of_type(output)


def initialize_request(options: SessionOptions, output: Shape | None) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None and name not in _SDK_OPTIONS}
    sent = {"include_partial_messages": True} | {_WIRE_NAMES.get(name, name): value for name, value in given.items()}
    if output:
        sent["json_schema"] = output.schema
    return {"cwd": os.path.abspath(options.get("cwd") or "."), "options": sent}
