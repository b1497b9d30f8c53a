"""An MCP server on stdio that misbehaves on request. Its arguments are its habits."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

habits = sys.argv[1:]
TOOLS = ["echo", "die", "hang", "raw", "grow", "approve", "ask", "env"]


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def said(text):
    return {"content": [{"type": "text", "text": text}]}


def call(name, arguments):
    if name == "die":
        sys.exit("out of cheese")
    if name == "hang":
        Path("hanging").write_text("1\n")
        return None
    if name == "raw":
        return json.loads(Path(arguments["file"]).read_text())
    if name == "grow":
        TOOLS.append("grown")
        send({"method": "notifications/tools/list_changed"})
    if name == "approve":
        allows = "good" in arguments["input"]["file_path"]
        return said(json.dumps({"behavior": "allow"} if allows else {"behavior": "deny", "message": "not that one"}))
    if name == "ask":
        schema = {
            "type": "object",
            "properties": {"a": {"type": "string"}, "b": {"type": "string", "default": "usual"}},
        }
        send({"id": "q", "method": "elicitation/create", "params": {"message": "Which?", "requestedSchema": schema}})
        return said(json.dumps(json.loads(sys.stdin.readline())["result"]))
    return said(json.dumps(dict(os.environ) if name == "env" else arguments))


def answer(method, params):
    if method == "initialize":
        time.sleep(0.3 if "slow" in habits else 0)
        capabilities = {"tools": {}, **({"prompts": {}, "resources": {}} if "rich" in habits else {})}
        about = {"serverInfo": {"name": "odd", "version": "1"}, "instructions": "Echo sparingly."}
        return {"protocolVersion": "2025-06-18", "capabilities": capabilities, **about}
    if method == "tools/list" and "mute" not in habits:
        at = int(params.get("cursor") or 0)
        more = {"nextCursor": str(at + 3)} if at + 3 < len(TOOLS) else {}
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS[at : at + 3]], **more}
    if method == "tools/call":
        return call(params["name"], params["arguments"])
    if method == "prompts/list":
        return {"prompts": [{"name": "greet", "arguments": [{"name": "who"}, {"name": "how"}]}]}
    if method == "prompts/get":
        text = "Greet {who}: {how}".format(**params["arguments"])
        return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
    if method == "resources/list":
        return {"resources": [{"uri": "note://a", "name": "a"}]}
    if method == "resources/templates/list":
        return {"resourceTemplates": []}
    if method == "resources/read":
        return {"contents": [{"uri": params["uri"], "text": "the note"}]}
    if method == "notifications/cancelled":
        Path("cancelled").write_text("1\n")
    return None


if "breeds" in habits:
    child = subprocess.Popen(["sleep", "300"], start_new_session=True, stdin=subprocess.DEVNULL)
    Path("child.pid").write_text(f"{child.pid}\n")
Path("server.pid").write_text(f"{os.getpid()}\n")
print("a banner that is no JSON", flush=True)
print("noise " * 20_000, file=sys.stderr, flush=True)
while line := sys.stdin.readline():
    message = json.loads(line)
    result = answer(message["method"], message.get("params") or {})
    if result is not None:
        send({"id": message["id"], "result": result})
time.sleep(300 if "stubborn" in habits else 0)
