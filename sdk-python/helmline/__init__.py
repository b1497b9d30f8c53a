"""Embed the helmline coding agent. This is the asyncio API, and `helmline.sync` is the blocking one."""

from ._callbacks import Hook
from ._client import Client, query
from ._errors import BinaryNotFoundError, BufferOverflowError, HelmlineError, ProcessError, RequestError, TurnError
from ._result import Result
from ._session import Session
from ._tool import Tool, ToolResult, tool
from ._turn import Turn

__all__ = [
    "BinaryNotFoundError",
    "BufferOverflowError",
    "Client",
    "HelmlineError",
    "Hook",
    "ProcessError",
    "RequestError",
    "Result",
    "Session",
    "Tool",
    "ToolResult",
    "Turn",
    "TurnError",
    "query",
    "tool",
]
