"""The web, skills, subagents, MCP and hooks."""

import json
import sys

from ..model.replies import Say
from ..options import PROGRAMS
from ..samples import Cost, require
from ..scratch import LINE, Scratch, unique
from . import files
from .case import Case, Host

SKILL_END = "That is the whole procedure."


def fetch(host: Host, paragraphs: int) -> Cost:
    proof = unique()
    body = '<p>Some <b>bold</b> text, and <a href="/more">a link</a> to more of it.</p>' * paragraphs
    return host.use("WebFetch", proof, url=host.place.model.publish(unique(), f"<h1>{proof}</h1>{body}"))


def _add_skill(place: Scratch, lines: int) -> list[str]:
    place.skill("release", LINE * lines + SKILL_END)
    return []


def skill(host: Host, _lines: int) -> Cost:
    return host.use("Skill", SKILL_END, skill="release")


def subagent(host: Host, lines: int) -> Cost:
    proof = unique()
    task = host.place.model.script(Say(piece=LINE * lines + proof))
    return host.use("Agent", proof, description="Look around", prompt=task.tag, subagent_type="general-purpose")


def _add_server(_place: Scratch, resources: int) -> list[str]:
    server = {"command": sys.executable, "args": ["-IS", str(PROGRAMS / "mcp_server.py"), str(resources)]}
    return ["--mcp-config", json.dumps({"mcpServers": {"bench": server}}), "--allowed-tools", "mcp__bench"]


def mcp_tool(host: Host, lines: int) -> Cost:
    path, proof = host.place.source_file(lines)
    return host.use("mcp__bench__show", proof, path=str(path))


def list_resources(host: Host, resources: int) -> Cost:
    return host.use("ListMcpResourcesTool", f"bench:note-{resources - 1}")


def read_resource(host: Host, lines: int) -> Cost:
    path, proof = host.place.source_file(lines)
    return host.use("ReadMcpResourceTool", proof, server="bench", uri=f"bench:{path}")


def _add_hook(place: Scratch, _lines: int) -> list[str]:
    hook = {"type": "command", "command": f"cat >> {place.root / 'hook-input'}"}
    return ["--settings", json.dumps({"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [hook]}]}})]


def hooked_write(host: Host, lines: int) -> Cost:
    seen = host.place.root / "hook-input"
    seen.write_text("")
    cost = files.write(host, lines)
    require(seen.stat().st_size > len(LINE) * lines, "the hook did not get the call")
    return cost


CASES = [
    Case("WebFetch", 200, "paragraphs", fetch, lambda _place, _size: ["--allowed-tools", "WebFetch(domain:127.0.0.1)"]),
    Case("Skill", 50, "lines", skill, _add_skill),
    Case("Agent, with one reply", 50, "lines of report", subagent),
    Case("An MCP tool", 50, "lines", mcp_tool, _add_server),
    Case("ListMcpResourcesTool", 20, "resources", list_resources, _add_server),
    Case("ReadMcpResourceTool", 50, "lines", read_resource, _add_server),
    Case("Write, with a command hook", 200, "lines", hooked_write, _add_hook),
]
