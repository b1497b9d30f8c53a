"""The types of the keyword options. The SDK itself never loads this, which keeps its import quick."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeAlias

from . import wire
from ._callbacks import Hook

PermissionCallback: TypeAlias = Callable[
    [wire.CanUseToolRequest], bool | wire.Approval | Awaitable[bool | wire.Approval]
]
HookCallback: TypeAlias = Callable[[wire.HookInput], wire.HookOutput | Awaitable[wire.HookOutput | None] | None]


class SessionOptions(wire.AgentOptions, total=False):
    cwd: str | os.PathLike[str] | None
    """The workspace. By default, the current folder."""
    can_use_tool: PermissionCallback | None
    """Decides the calls that need approval. Without it they are denied."""
    tools: Sequence[Callable[..., Any]] | None
    """Functions that the model may call."""
    hooks: Mapping[wire.HookEvent, HookCallback | Hook | Sequence[HookCallback | Hook]] | None
    max_buffer_bytes: int | None
    """How much of a turn may be unread before it is interrupted. 64 MiB by default."""


class Options(SessionOptions, total=False):
    binary: str | os.PathLike[str] | None
    """In place of $HELMLINE_BINARY, or else the packaged binary."""
    home: str | os.PathLike[str] | None
    """The folder of settings and stored sessions, in place of $HELMLINE_HOME."""
