"""mcp_server.py RESOURCES: an MCP server on stdio. Its tool and its resources give the contents of files."""

import json
import sys
from pathlib import Path
from typing import Any

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


def answer(method: str, params: dict[str, Any]) -> dict[str, object]:
    match method:
        case "initialize":
            about = {"serverInfo": {"name": "bench", "version": "0"}, "capabilities": {"tools": {}, "resources": {}}}
            return {"protocolVersion": params["protocolVersion"], **about}
        case "tools/list":
            return {"tools": [{"name": "show", "description": "Shows a file", "inputSchema": SCHEMA}]}
        case "tools/call":
            return {"content": [{"type": "text", "text": Path(params["arguments"]["path"]).read_text()}]}
        case "resources/list":
            return {"resources": [{"uri": f"bench:note-{n}", "name": f"Note {n}"} for n in range(int(sys.argv[1]))]}
        case "resources/templates/list":
            return {"resourceTemplates": []}
        case "resources/read":
            return {
                "contents": [{"uri": params["uri"], "text": Path(params["uri"].removeprefix("bench:")).read_text()}]
            }
    return {}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
