"""Test code that uses helmline, with no key and no network. Only the model is scripted: tools really run."""

from __future__ import annotations

import contextlib
import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._hints import to_json
from ._mcp import SERVER_NAME
from ._tool import Tool

if TYPE_CHECKING:
    from .options import Options

__all__ = ["call_tool", "error", "output", "script"]


@contextlib.contextmanager
def script(*replies: str | Mapping[str, Any]) -> Iterator[Options]:
    """Options for `query` or `Client` that play these replies, with a scratch home folder.

    Each answers one model call, and is a text or a line of a replay file. Every session starts at the first.
    """
    with tempfile.TemporaryDirectory(prefix="helmline-") as folder:
        replay = Path(folder, "replay.jsonl")
        lines = ({"text": reply} if isinstance(reply, str) else dict(reply) for reply in replies)
        replay.write_text("".join(json.dumps(line, default=to_json) + "\n" for line in lines))
        yield {"replay": str(replay), "home": Path(folder, "home")}


def call_tool(tool: str | Callable[..., Any], /, **arguments: Any) -> dict[str, Any]:
    """A reply that calls a built-in tool by its name, or one of your functions."""
    if not isinstance(tool, str):
        tool = f"mcp__{SERVER_NAME}__{tool.name if isinstance(tool, Tool) else tool.__name__}"
    return {"tools": [{"name": tool, "input": arguments}]}


def output(value: Any) -> dict[str, Any]:
    """A reply that gives the structured output. If the schema is no object's, wrap a dict in `{"value": ...}`."""
    plain = json.loads(json.dumps(value, default=to_json))
    return call_tool("StructuredOutput", **(plain if isinstance(plain, dict) else {"value": plain}))


def error(status: int, message: str = "scripted error") -> dict[str, Any]:
    """A model call that fails with this HTTP status."""
    return {"error": {"status": status, "message": message}}
