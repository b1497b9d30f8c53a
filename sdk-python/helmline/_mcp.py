"""The host's tools, as the MCP server that the agent reaches through `mcp_message`."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Iterable
from typing import Any

from ._hints import to_json
from ._invoke import describe, invoke
from ._tool import Tool, ToolResult

SERVER_NAME = "app"
_METHOD_NOT_FOUND = -32601


class ToolServer:
    def __init__(self, functions: Iterable[Callable[..., Any]]) -> None:
        self.tools: dict[str, Tool[..., Any]] = {}
        self._calls: dict[object, asyncio.Task[Any] | None] = {}
        for function in functions:
            tool = function if isinstance(function, Tool) else Tool(function)
            if self.tools.setdefault(tool.name, tool) is not tool:
                raise ValueError(f"two tools are named {tool.name}")

    def allow_rules(self) -> list[str]:
        return [f"mcp__{SERVER_NAME}__{name}" for name, tool in self.tools.items() if not tool.needs_approval]

    async def answer(self, message: dict[str, Any]) -> dict[str, Any]:
        params = message.get("params") or {}
        reply = {"jsonrpc": "2.0", "id": message.get("id")}
        result: dict[str, Any] = {}
        match message.get("method"):
            case "initialize":
                result = {
                    "protocolVersion": params["protocolVersion"],
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": SERVER_NAME, "version": "1"},
                }
            case "tools/list":
                result = {"tools": [_listing(tool) for tool in self.tools.values()]}
            case "tools/call":
                result = await self._call(message["id"], params["name"], params.get("arguments") or {})
            case "notifications/cancelled":
                if call := self._calls.get(params.get("requestId")):
                    call.cancel()
            case method if "id" in message and method != "ping":
                return reply | {"error": {"code": _METHOD_NOT_FOUND, "message": f"no method {method}"}}
        return reply | {"result": result}

    async def _call(self, call_id: object, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        self._calls[call_id] = asyncio.current_task()
        try:
            tool = self.tools[name]
            result = _as_result(await invoke(tool.function, **tool.load_arguments(arguments)))
        except Exception as error:
            result = ToolResult([{"type": "text", "text": describe(error)}], is_error=True)
        finally:
            del self._calls[call_id]
        return {"content": result.content, "isError": result.is_error}


def _listing(tool: Tool[..., Any]) -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "annotations": {"readOnlyHint": tool.read_only},
    }


def _as_result(value: Any) -> ToolResult:
    if isinstance(value, ToolResult):
        return value
    if value is None:
        return ToolResult([])
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=to_json)
    return ToolResult([{"type": "text", "text": text}])
